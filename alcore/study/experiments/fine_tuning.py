"""What a user would do otherwise: fine-tune the whole encoder on random, whole sentences."""

import joblib
import numpy as np

from alcore._utils.caching import cache_folder
from alcore.data.corpus import Corpus
from alcore.structures.chain import Chain
from alcore.structures.sequence_rules import BIO


def fine_tune(encoder: str, train: Corpus, test: Corpus, seed: int) -> list[list[str]]:
    """The IOB2 labels of `test`, by an encoder that was fine-tuned on `train`. It is cached.

    The recipe is the usual one, untuned: a linear layer on each word's first piece, AdamW at 5e-5
    with warm-up and decay, and batches of 8 sentences for 8 epochs, but at least 150 steps. The
    embeddings stay fixed, and decoding obeys the scheme.
    """
    labels = sorted({*train.labels, *test.labels, *(f"B{x[1:]}" for x in train.labels if x != "O")})
    values = [[labels.index(label) for label in row] for row in train.y]
    cached = joblib.Memory(cache_folder() / "fine_tuned", verbose=0).cache(_scores)
    chain = Chain(labels, constraints=[BIO()])
    scores = cached(encoder, train.tokens, values, test.tokens, len(labels), seed)
    return [chain.decode(table) for table in scores]


def _scores(
    encoder: str,
    tokens: list[list[str]],
    values: list[list[int]],
    test: list[list[str]],
    n_labels: int,
    seed: int,
) -> list[np.ndarray]:
    import torch
    import transformers

    from alcore.text.transformer import best_device, quiet

    torch.manual_seed(seed)
    device, rng = best_device(), np.random.default_rng(seed)
    with quiet():
        tokenizer = transformers.AutoTokenizer.from_pretrained(encoder, add_prefix_space=True)
        model = transformers.AutoModelForTokenClassification.from_pretrained(
            encoder, num_labels=n_labels
        ).to(device)
    model.base_model.embeddings.requires_grad_(False)

    def of_words(sentences: list[list[str]]) -> list[torch.Tensor]:
        pieces = tokenizer(sentences, is_split_into_words=True, padding=True, return_tensors="pt")
        logits = model(**pieces.to(device)).logits
        firsts = [
            list(map(pieces.word_ids(j).index, range(len(s)))) for j, s in enumerate(sentences)
        ]
        return [table[first] for table, first in zip(logits, firsts, strict=True)]

    steps = max(150, len(tokens))
    optimizer = torch.optim.AdamW(
        [p for p in model.parameters() if p.requires_grad], lr=5e-5, fused=True
    )
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    order = np.concatenate(
        [rng.permutation(len(tokens)) for _ in range(8 * steps // len(tokens) + 1)]
    )
    model.train()
    for batch in order[: 8 * steps].reshape(steps, 8).tolist():
        batch.sort(key=lambda i: len(tokens[i]))
        n_words = sum(len(tokens[i]) for i in batch)
        for part in batch[:5], batch[5:]:  # the short ones are not padded to the longest
            gold = torch.tensor([k for i in part for k in values[i]], device=device)
            logits = torch.cat(of_words([tokens[i] for i in part]))
            (torch.nn.functional.cross_entropy(logits, gold, reduction="sum") / n_words).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    model.eval()
    ranked = sorted(range(len(test)), key=lambda i: len(test[i]))
    found: dict[int, torch.Tensor] = {}
    with torch.no_grad():
        for first in range(0, len(test), 32):
            batch = ranked[first : first + 32]
            found |= dict(zip(batch, of_words([test[i] for i in batch]), strict=True))
    return [found[i].cpu().numpy() for i in range(len(test))]
