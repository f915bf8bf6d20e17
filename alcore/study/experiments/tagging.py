"""The study of text: its corpora, its measurements, their figure, and two side experiments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse

from alcore._utils.checks import one_of
from alcore.data.corpora.loaders import (
    load_anem,
    load_conll2002,
    load_cora,
    load_uner,
    load_wikigold,
)
from alcore.data.corpora.semantic_roles import load_srl
from alcore.data.corpus import Corpus
from alcore.data.features.tokens import token_features
from alcore.data.metrics import span_f1, token_f1
from alcore.data.spans import spans
from alcore.loop import Strategy
from alcore.perceptron import Perceptron
from alcore.selection.pool import Pool
from alcore.selection.spans import worth_reading
from alcore.simulation import curve, plan
from alcore.structures.chain import Chain
from alcore.structures.sequence_rules import BIO
from alcore.study import plots
from alcore.study.datasets import Draw, encode
from alcore.study.runs import cached_table
from alcore.study.statistics import crossing
from alcore.text.features import TextEncoder
from alcore.text.tagger import Tagger

ENGLISH, MULTILINGUAL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
TITLES = {
    "wikigold": "WikiGold",
    "anem": "AnEM",
    "spanish": "CoNLL-2002 Spanish",
    "dutch": "CoNLL-2002 Dutch",
    "uner": "UNER English",
    "cora": "Cora citations",
}
POOL_WORDS, TEST_WORDS = 30_000, 15_000  # of CoNLL-2002's training and test sets
BLOCK = 10  # sentences that stay together where a corpus marks no documents
#: The size of the test set over that of the rest, as `interval` takes it.
OVERLAP = dict.fromkeys(("wikigold", "anem", "cora"), 3 / 7) | {
    "spanish": TEST_WORDS / POOL_WORDS,
    "dutch": TEST_WORDS / POOL_WORDS,
    "uner": 1.0,
}
SPANS, SENTENCES, PERCEPTRON = "chosen spans", "random sentences", "perceptron"
_KEPT = ["round", "n_answers", "words_read", "f1"]
#: The label, the colour and the line of a method, with and without the encoder.
_LOOKS = {
    (SPANS, True): ("chosen spans", plots.BLACK, "-"),
    (SENTENCES, True): ("random sentences", "#666666", ":"),
    (SPANS, False): ("chosen spans, no encoder", plots.ORANGE, "--"),
    (PERCEPTRON, False): ("perceptron, all labels", plots.BLUE, "-."),
}


@dataclass(frozen=True)
class TextTask:
    """A `pool` to ask about and a `test` set. Cora's labels are fields; the others' are IOB2."""

    name: str
    pool: Corpus
    test: Corpus

    @property
    def fields(self) -> bool:
        return self.name == "cora"

    @property
    def encoder(self) -> str:
        """The recommended encoder for its language."""
        return MULTILINGUAL if self.name in ("spanish", "dutch") else ENGLISH

    def cut(self, n_words: int) -> "TextTask":
        """With a pool and a test set of that size each; 0 leaves them whole."""
        if not n_words:
            return self
        return TextTask(self.name, *(sample_words(x, n_words) for x in (self.pool, self.test)))

    @property
    def metrics(self) -> dict[str, Any]:
        """F1 as it is usually reported: of whole entities, or of each field's words."""
        return {"f1": token_f1 if self.fields else span_f1}

    def tagger(self, *, pretrained: bool = True) -> Tagger:
        return Tagger(
            sorted({*self.pool.labels, *self.test.labels}),
            encoder=self.encoder if pretrained else None,
            fields=self.fields,
            tokenizer="whitespace" if self.fields else "words",
        )


def text_task(name: str, seed: int = 0) -> TextTask:
    """A corpus, divided.

    WikiGold, AnEM and Cora have no test set, so the `seed` holds out 30 % of their documents. The
    others keep theirs, and the seed draws 90 % of the pool's sentences. Universal NER's pool is its
    "dev" part, and of CoNLL-2002's parts there is one random sample each.
    """
    one_of("corpus", name, TITLES)
    if name in ("spanish", "dutch", "uner"):
        pool, test = _given_parts(name)
        return TextTask(name, pool[np.random.default_rng(seed).random(len(pool)) < 0.9], test)
    corpus = {"wikigold": load_wikigold, "anem": load_anem, "cora": load_cora}[name]()
    blocks = np.arange(len(corpus)) // (1 if name == "cora" else BLOCK)
    documents = np.array(corpus.documents) if name == "wikigold" else blocks
    shuffled = np.random.default_rng(seed).permutation(np.unique(documents))
    is_test = np.isin(documents, shuffled[: int(0.3 * len(shuffled))])
    return TextTask(name, corpus[~is_test], corpus[is_test])


@cache
def _given_parts(name: str) -> tuple[Corpus, Corpus]:
    if name == "uner":
        return load_uner("dev"), load_uner("test")
    train, test = (load_conll2002(name, split) for split in ("train", "test"))
    return sample_words(train, POOL_WORDS), sample_words(test, TEST_WORDS)


def sample_words(corpus: Corpus, n_words: int, seed: int = 0) -> Corpus:
    """Random sentences of up to `n_words`, without their parts of speech, as in raw text."""
    order = np.random.default_rng(seed).permutation(len(corpus))
    totals = np.cumsum([len(corpus.tokens[i]) for i in order])
    return Corpus(corpus.tokens, corpus.y)[np.sort(order[totals <= n_words])]


def measure(
    corpus: str, seed: int, answers: Sequence[int], pretrained: bool, n_words: int = 0
) -> pd.DataFrame:
    """A row for each round of each `method`. It is cached.

    The tagger gets chosen spans, in rounds that end at these numbers of `answers`; or random whole
    sentences, half as many again in each round, until it has all. Without an encoder the latter
    has only its last round. The perceptron gets all the labels and `token_features`. Rounds of
    spans have the mean `confidence` and the `precision` of the spans found in the test set, and
    their `calibration_error`. `n_words` cuts the pool and the test set to that size.
    """
    return cached_table(_measure, corpus, seed, list(answers), pretrained, n_words)


def _measure(
    name: str, seed: int, answers: list[int], pretrained: bool, n_words: int
) -> pd.DataFrame:
    task = text_task(name, seed).cut(n_words)
    tagger, pool, test = task.tagger(pretrained=pretrained), task.pool, task.test
    options: dict[str, Any] = {
        "test": (test, test.y),
        "metrics": task.metrics,
        "random_state": seed,
    }
    askers: list[Any] = []

    def watched(seen: Pool) -> Any:
        askers.append(seen.model)
        return worth_reading(seen)

    ((split, run),) = plan(
        tagger, pool.tokens, pool.y, queries=watched, unit="span", schedule=answers, **options
    )
    chosen = curve(split, run)[_KEPT]
    # The model of a round asks the next round's questions, so the last round has no entry.
    sureness = [_sureness(model, split.test.batch, test.y) for model in askers[1:]]
    sizes = np.unique(np.ceil(len(pool) / 1.5 ** np.arange(11 if pretrained else 1)).astype(int))
    at_random = Strategy.checked(tagger, "random", "instance", 1, None)
    whole = curve(split, replace(run, strategy=at_random, schedule=tuple(sizes.tolist())))[_KEPT]
    tables = [
        chosen.join(pd.DataFrame(sureness)).assign(method=SPANS),
        whole.assign(method=SENTENCES),
    ]
    if not pretrained:
        model = Perceptron(tagger.structure).fit(map(token_features, pool.tokens), pool.y)
        f1 = task.metrics["f1"](test.y, model.predict(map(token_features, test.tokens)))
        tables.append(whole.assign(method=PERCEPTRON, f1=f1))
    table = pd.concat(tables, ignore_index=True).round(4)
    return table.assign(corpus=name, seed=seed, encoder=pretrained)


def _sureness(tagger: Tagger, batch: Any, y: list[list[Any]]) -> dict[str, float]:
    """The expected calibration error is over ten bins of equal width."""
    found = [
        (span[3], span[:3] in true)
        for own, true in zip(tagger.spans_of(batch), map(spans, y), strict=True)
        for span in own
    ]
    if not found:
        return {}
    confidence, is_right = np.array(found).T
    gaps = np.bincount((confidence * 10).astype(int), confidence - is_right)
    error = np.abs(gaps).sum() / len(found)
    return {
        "confidence": confidence.mean(),
        "precision": is_right.mean(),
        "calibration_error": error,
    }


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each corpus of `measure`'s tables, with the encoder if they have one.

    The level is 95 % of the tagger's F1 with all labels. What it takes to get there is read off
    the mean curve over the seeds, and is missing if that never does. The largest fall is that of
    any one seed between two rounds, from 100 answers on.
    """
    rows = {}
    for corpus, own in table.groupby("corpus", sort=False):
        best = own[own["encoder"] == own["encoder"].max()]
        chosen, whole = (best[best["method"] == method] for method in (SPANS, SENTENCES))
        by_spans, by_sentences = (t.groupby("round")[_KEPT[1:]].mean() for t in (chosen, whole))
        all_labels = by_sentences["f1"].iloc[-1]
        late = chosen[chosen["n_answers"] >= 100]
        rows[corpus] = {
            "F1, 200 answers": 100 * np.interp(200, by_spans["n_answers"], by_spans["f1"]),
            "perceptron, all labels": 100 * own.loc[own["method"] == PERCEPTRON, "f1"].mean(),
            "tagger, all labels": 100 * all_labels,
            "answers to 95 %": _needed(by_spans, "n_answers", 0.95 * all_labels),
            "words to 95 %": _needed(by_spans, "words_read", 0.95 * all_labels),
            "words, random": _needed(by_sentences, "words_read", 0.95 * all_labels),
            "largest fall": 100 * max(0, -late.groupby("seed")["f1"].diff().min()),
        }
    return pd.DataFrame(rows).T


def _needed(mean_curve: pd.DataFrame, price: str, level: float) -> float:
    spent, f1 = mean_curve[price].to_numpy(float), mean_curve["f1"].to_numpy()
    return crossing(spent, f1, level) if f1.max() >= level else np.nan


def figure(table: pd.DataFrame, tuned: pd.DataFrame) -> Figure:
    """F1 against the words read, for each corpus of `measure`'s tables, with fine-tuning's."""
    corpora = table.groupby("corpus", sort=False)
    columns = min(len(corpora), 3)
    caption = (
        f"Means over {table['seed'].nunique()} seeds, with 95 % intervals that are widened for "
        "the overlap of their data. Dots mark 100, 200 and 500 answers. F1 is of whole entities; "
        "on Cora it is the mean over the fields, by word. Fine-tuning has one seed."
    )
    drawn, axes = plots.panels(-(-len(corpora) // 3), columns, caption, height=3.0, width=10)
    for ax, (corpus, own) in zip(axes, corpora, strict=False):
        for (method, encoder), (label, colour, line) in _LOOKS.items():
            rounds = own[(own["method"] == method) & (own["encoder"] == encoder)].groupby("round")
            if not len(rounds):
                continue
            x, y = rounds["words_read"].mean(), 100 * rounds["f1"].mean()
            if method == PERCEPTRON:
                ax.axhline(y.item(), color=colour, linestyle=line, linewidth=1, label=label)
                continue
            ax.plot(x, y, color=colour, linestyle=line, label=label)
            errorbar = plots.errorbar(OVERLAP[str(corpus)])
            ends = zip(*(errorbar(100 * f1) for _, f1 in rounds["f1"]), strict=True)
            ax.fill_between(x, *ends, color=colour, alpha=0.14, linewidth=0)
            marked = rounds["n_answers"].mean().isin([100, 200, 500]) & (method == SPANS)
            ax.plot(x[marked], y[marked], "o", color=colour, markersize=3.5)
        if len(tuned) and corpus in set(tuned["corpus"]):
            label = "fine-tuned on random sentences"
            ax.plot(tuned["words_read"], 100 * tuned["f1"], "x", color=plots.RED, label=label)
        ax.set(xscale="log", xlabel="words read", ylabel="test F1, %", title=TITLES[str(corpus)])
        top = 100 * own["f1"].max() + 3
        ax.set(xlim=(300, None), ylim=(max(top - 65, 0), top))
        ax.xaxis.set_major_formatter("{x:,g}")
    drawn.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return drawn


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
