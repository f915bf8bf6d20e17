"""The study of text: its corpora, its measurements, their figure, and two side experiments."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse

from alcore._utils.checks import one_of
from alcore.base.splits import Split
from alcore.data.corpora.loaders import (
    load_anem,
    load_conll2002,
    load_cora,
    load_uner,
    load_wikigold,
)
from alcore.data.corpora.semantic_roles import load_srl
from alcore.data.corpus import Corpus
from alcore.data.metrics import span_f1, token_f1
from alcore.data.spans import spans
from alcore.loop import Run, Strategy
from alcore.querying import resolve
from alcore.selection.cost import Seconds
from alcore.selection.pool import Pool
from alcore.simulation import curve, plan
from alcore.structures.chain import Chain
from alcore.structures.sequence_rules import BIO
from alcore.study import plots
from alcore.study.datasets import Draw, encode
from alcore.study.runs import cached_table
from alcore.study.statistics import crossing, interval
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
    "anem_types": "AnEM, with its types",
}
POOL_WORDS, TEST_WORDS = 30_000, 15_000  # of CoNLL-2002's training and test sets
#: The size of the test set over that of the rest, as `interval` takes it.
OVERLAP = dict.fromkeys(("wikigold", "anem", "cora", "anem_types"), 3 / 7) | {
    "spanish": TEST_WORDS / POOL_WORDS,
    "dutch": TEST_WORDS / POOL_WORDS,
    "uner": 1.0,
}
CHOSEN, SENTENCES, SPANS = "chosen sentences", "random sentences", "chosen spans"
RARE = 0.05  # the share of the pool's spans below which a type is rare
_KEPT = ["round", "n_answers", "words_read", "seconds", "f1"]
#: The colour and the line of a method, with a careful and with a trusting person.
_LOOKS = {
    (CHOSEN, False): (plots.BLUE, "-"),
    (CHOSEN, True): (plots.SKY, "--"),
    (SENTENCES, False): (plots.BLACK, "-"),
    (SENTENCES, True): ("#888888", "--"),
    (SPANS, False): (plots.ORANGE, ":"),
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
    loaders = {"wikigold": load_wikigold, "anem": load_anem, "cora": load_cora}
    corpus = loaders[name]() if name in loaders else load_anem(merged=False)
    documents = np.arange(len(corpus)) if name == "cora" else np.array(corpus.documents)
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
    corpus: str,
    seed: int,
    answers: Sequence[int],
    pretrained: bool,
    n_words: int = 0,
    minutes: float = 40,
    trust: float = 0.0,
) -> pd.DataFrame:
    """A row for each round of each `method`, for so many `minutes` of `Seconds()`. It is cached.

    The tagger gets chosen or random sentences, 8 at first and then a fifth more in each round. A
    careful person corrects them, and with `trust` so does one who lets that share of the mistakes
    stand. With `answers` it also gets chosen spans, in rounds that end at those totals.

    `rare` counts the spans of the rare types given so far. Chosen sentences have the mean
    `confidence` and the `precision` of the spans found in the test set, and their
    `calibration_error`. `audit` is the seconds that 100 of the pool's sentences take without
    suggestions. `n_words` cuts the pool and the test set to that size.
    """
    return cached_table(_measure, corpus, seed, list(answers), pretrained, n_words, minutes, trust)


def _measure(
    name: str,
    seed: int,
    answers: list[int],
    pretrained: bool,
    n_words: int,
    minutes: float,
    trust: float,
) -> pd.DataFrame:
    task = text_task(name, seed).cut(n_words)
    tagger, pool, test = task.tagger(pretrained=pretrained), task.pool, task.test
    totals = [8]
    while totals[-1] < len(pool):
        totals.append(min(totals[-1] + max(totals[-1] // 5, 8), len(pool)))
    options: dict[str, Any] = {"metrics": task.metrics, "random_state": seed, "schedule": totals}
    options |= {"test": (test.tokens, test.y), "cost": Seconds(), "budget": 60 * minutes}
    ((split, run),) = plan(tagger, pool.tokens, pool.y, **options)
    tables = [
        _watched(task, split, replace(run, trust=share), query).assign(method=method, trust=share)
        for share in sorted({0.0, trust})
        for method, query in [(CHOSEN, "coverage"), (SENTENCES, "random")]
    ]
    if answers:
        by_spans = Strategy.checked(tagger, "diverse", "span", 1, Seconds())
        table = curve(split, replace(run, strategy=by_spans, schedule=tuple(answers)))
        tables.append(table[_KEPT].assign(method=SPANS, trust=0.0))
    n_spans = np.array([len(spans(row)) for row in pool.y])
    each = run.strategy.cost.reading(split.pool.batch.lengths) + run.strategy.cost.answer * n_spans
    table = pd.concat(tables, ignore_index=True).assign(audit=100 * each.mean()).round(4)
    return table.assign(corpus=name, seed=seed, encoder=pretrained)


def _watched(task: TextTask, split: Split, run: Run, query: str) -> pd.DataFrame:
    """A query sees the labels and the model of the round before, so the last round lacks notes."""
    counts = Counter(kind for row in task.pool.y for *_, kind in spans(row))
    rare = {kind for kind, count in counts.items() if count < RARE * counts.total()}
    notes = []

    def watching(pool: Pool) -> Any:
        given = run.model.structure.name(pool.known, split.pool.batch.offsets)
        notes.append({"rare": float(sum(kind in rare for row in given for *_, kind in spans(row)))})
        if query == "coverage" and not run.trust:
            notes[-1] |= _sureness(pool.model, split.test.batch, task.test.y)
        return resolve(query, "instance")(pool)

    table = curve(split, replace(run, strategy=replace(run.strategy, query=watching)))
    return table[_KEPT].join(pd.DataFrame(notes[1:]))


def _sureness(tagger: Any, batch: Any, y: list[list[Any]]) -> dict[str, float]:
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


def by_minute(table: pd.DataFrame, minutes: Sequence[float], y: str = "f1") -> pd.DataFrame:
    """One corpus's `y` at these minutes: down, by `method`, whether `trusting`, and `seed`."""

    def read_off(run: pd.DataFrame) -> pd.Series:
        run = run.dropna(subset=y)
        return pd.Series(np.interp(minutes, [0, *run["seconds"] / 60], [0, *run[y]]), minutes)

    runs = table.assign(trusting=table["trust"] > 0).groupby(["method", "trusting", "seed"])
    return runs[["seconds", y]].apply(read_off)


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each corpus of `measure`'s tables, with the encoder if they have one.

    `minutes` is when the mean curve of chosen sentences first has the F1 with which that of random
    ones ends, and is missing if it never does. A `lead` is that over random sentences, in points
    of mean F1 after one, two and three quarters of the time, and `±` is half of its 95 % interval.
    Rare spans are counted after 20 minutes, or at the end of a shorter run.
    """
    rows = {}
    for corpus, own in table[table["encoder"] == table["encoder"].max()].groupby(
        "corpus", sort=False
    ):
        end = max(round(own["seconds"].max() / 60), 1)
        grid = np.linspace(0, end, 401)
        means = 100 * by_minute(own, grid.tolist()).groupby(["method", "trusting"]).mean()
        chosen, level = means.loc[CHOSEN].loc[False].to_numpy(), means.loc[SENTENCES].iloc[0, -1]
        row = {"random's F1": level, "F1": chosen[-1]}
        row["minutes"] = crossing(grid, chosen, level) if chosen.max() >= level else np.nan
        f1 = 100 * by_minute(own, [end / 4, end / 2, 3 * end / 4]).mean(axis=1)
        leads = {"lead": (CHOSEN, False), "trusting": (CHOSEN, True), "spans": (SPANS, False)}
        for name, (method, trusting) in leads.items():
            if (method, trusting) in means.index:
                gains = f1[method][trusting] - f1[SENTENCES][trusting]
                row[name], low, _ = interval(gains, overlap=OVERLAP[str(corpus)])
                row[f"{name} ±"] = row[name] - low
        rare = (
            by_minute(own.query("trust == 0 and method != @SPANS"), [20], "rare")[20]
            .groupby("method")
            .mean()
        )
        rows[corpus] = row | {"rare": rare[CHOSEN], "random's rare": rare[SENTENCES]}
    return pd.DataFrame(rows).T


def figure(table: pd.DataFrame, tuned: pd.DataFrame) -> Figure:
    """F1 against time for each corpus of `measure`'s tables, with fine-tuning's."""
    corpora = table[table["encoder"] == table["encoder"].max()].groupby("corpus", sort=False)
    caption = (
        f"Means over {table['seed'].nunique()} seeds, with 95 % intervals for a careful person, "
        "widened for the overlap of their data. Time is simulated: 0.25 s a word, 2 s a span to "
        "mark and 1 s a sentence. F1 is of whole entities; on Cora it is the mean over the fields, "
        "by word. Fine-tuning has one seed."
    )
    shape = -(-len(corpora) // 3), min(len(corpora), 3)
    drawn, axes = plots.panels(*shape, caption, height=3.0, width=10)
    for ax, (corpus, own) in zip(axes, corpora, strict=False):
        grid = np.linspace(0, own["seconds"].max() / 60, 41)[2:]
        heights = 100 * by_minute(own, grid.tolist())
        for (method, trusting), f1 in heights.groupby(["method", "trusting"]):
            colour, line = _LOOKS[method, trusting]
            ax.plot(grid, f1.mean(), line, color=colour, label=method + ", trusting" * trusting)
            if not trusting:
                _, *ends = f1.apply(partial(interval, overlap=OVERLAP[str(corpus)])).to_numpy()
                ax.fill_between(grid, *ends, color=colour, alpha=0.12, linewidth=0)
        if len(tuned) and corpus in set(tuned["corpus"]):
            random = own[(own["method"] == SENTENCES) & (own["trust"] == 0)].sort_values("seconds")
            minutes = np.interp(tuned["words_read"], random["words_read"], random["seconds"] / 60)
            label = "fine-tuned on random sentences"
            ax.plot(minutes, 100 * tuned["f1"], "x", color=plots.RED, label=label)
        top = heights.to_numpy().max() + 1
        ax.set(xlabel="minutes of labelling", ylabel="test F1, %", title=TITLES[str(corpus)])
        ax.set(xlim=(0, grid[-1]), ylim=(max(top - (15 if corpus == "cora" else 35), 0), top))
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
