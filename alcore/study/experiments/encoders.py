"""Two other uses of a pretrained encoder: fine-tuning it, and features for semantic roles."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from alcore.data.corpora.semantic_roles import load_srl
from alcore.structures.chain import Chain
from alcore.structures.sequence_rules import BIO
from alcore.study.datasets import Draw, encode
from alcore.study.experiments.text_tasks import sample_words, text_task
from alcore.study.runs import cached_table
from alcore.text.features import TextEncoder


def measure_fine_tuning(corpus: str, seed: int, n_words: int) -> dict[str, Any]:
    """F1 of the corpus's encoder, fine-tuned on random sentences of that many words. It is cached.

    The recipe is the usual one, untuned: a linear layer on each word's first piece, AdamW at 5e-5
    with warm-up and decay, and batches of 8 sentences for 8 epochs, but at least 150 steps. The
    embeddings stay fixed, and decoding obeys the scheme.
    """
    f1 = cached_table(_fine_tuned, corpus, seed, n_words)["f1"].item()
    return {"corpus": corpus, "seed": seed, "words_read": n_words, "f1": f1}


def _fine_tuned(corpus: str, seed: int, n_words: int) -> pd.DataFrame:
    task = text_task(corpus, seed)
    train, test = sample_words(task.pool, n_words, seed), task.test
    labels = sorted({*train.labels, *test.labels, *(f"B{x[1:]}" for x in train.labels if x != "O")})
    values = [[labels.index(label) for label in row] for row in train.y]
    scores = _fine_tuned_scores(task.encoder, train.tokens, values, test.tokens, len(labels), seed)
    chain = Chain(labels, constraints=[BIO()])
    return pd.DataFrame({"f1": [task.metrics["f1"](test.y, list(map(chain.decode, scores)))]})


def _fine_tuned_scores(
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


def draw_roles(seed: int, n_train: int, n_test: int, *, encoder: str | None) -> Draw:
    """The `seed`'s split of one sample of Figure 3's sentences.

    With an `encoder`, an argument also has three vectors: the mean of its words', its first
    word's and its predicate's. Together they are about as long as its other features.
    """
    X, y, structure = _sampled_roles(n_train + n_test, encoder)
    order = np.random.default_rng(seed).permutation(len(y))
    pool, test = (
        [[rows[i] for i in part] for rows in (X, y)] for part in np.split(order, [n_train])
    )
    return Draw("wsj", pool[0], pool[1], (test[0], test[1]), structure, 5)


@lru_cache(maxsize=2)
def _sampled_roles(size: int, encoder: str | None) -> tuple[list[Any], list[Any], Any]:
    data = load_srl("wsj", min_arguments=6)
    chosen = np.random.default_rng(0).permutation(len(data.y))[:size]
    tables = encode(data.X[i].features for i in chosen)
    if encoder is not None:
        batch = TextEncoder(encoder).encode([data.text[i].words for i in chosen])
        scale = np.sqrt(len(data.X[0].features[0]) / 3)
        for j, i in enumerate(chosen):
            words = batch.vectors(batch.variables(np.array([j])))
            rows = [
                np.concatenate([words[start:end].mean(axis=0), words[start], words[verb.position]])
                for verb in data.text[i].predicates
                for start, end, _ in verb.arguments
            ]
            tables[j] = sparse.hstack([tables[j], sparse.csr_array(scale * np.array(rows))], "csr")
    X = [replace(data.X[i], features=table) for i, table in zip(chosen, tables, strict=True)]
    return X, [data.y[i] for i in chosen], data.structure
