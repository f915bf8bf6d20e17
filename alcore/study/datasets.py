"""The study's data sets by name, each drawn anew for every seed, and the learner of a draw."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from alcore._utils.arrays import Ints
from alcore._utils.checks import number, one_of, whole_number
from alcore.base.encoding import Encoder
from alcore.base.instances import Dataset
from alcore.base.problem import Problem
from alcore.base.structure import Structure
from alcore.data.corpora.semantic_roles import load_srl, role_structure
from alcore.data.readers.roles import is_release
from alcore.labeling import Labeling
from alcore.perceptron import Perceptron
from alcore.synthetic import make_synthetic

Stamp = tuple[tuple[int, int], ...]


@dataclass(frozen=True, repr=False, eq=False)
class Draw:
    """A pool `X`, `y`, a `test` set, and the paper's number of `epochs` for this task."""

    name: str
    X: list[Any]
    y: list[list[Any]]
    test: tuple[list[Any], list[list[Any]]]
    structure: Structure
    epochs: int

    def size(self, unit: str) -> int:
        """The number of instances or variables in the pool."""
        return len(self.y) if unit == "instance" else sum(map(len, self.y))


def synthetic_names(kappas: Sequence[float]) -> dict[str, float]:
    """For `draw`, the name of the synthetic data set of each κ; and that κ."""
    names = {f"kappa={abs(number('each of kappas', k, 0, 1)):g}": float(k) for k in kappas}
    if not names or len(names) < len(kappas):
        raise ValueError(f"kappas must be distinct and at least one, not {kappas}")
    return names


def encode(X: Iterable[Any]) -> list[sparse.csr_array]:
    """Each instance's feature dicts as a matrix, with the same columns for all.

    A model takes these in place of the dicts, which saves time where it predicts them often.
    """
    batch = Encoder(normalize=False).encode(X)
    return [batch.features[batch.span(i)] for i in range(len(batch))]


def is_conll2004(corpus: str) -> bool:
    """Whether a source of semantic roles is the paper's own corpus, as it was distributed."""
    return is_release(corpus)


def kappa_of(dataset: str) -> float | None:
    """The κ in a name such as "kappa=0.3"; `None` for a corpus."""
    if not dataset.startswith("kappa="):
        return None
    value = dataset.removeprefix("kappa=")
    if not re.fullmatch(r"\d*\.?\d+(e-\d+)?", value) or float(value) > 1:
        raise ValueError(f"unknown data set {dataset!r}; kappa must be a number from 0 to 1")
    return float(value)


def draw(
    dataset: str,
    seed: int,
    n_train: int,
    n_test: int,
    *,
    c4: str = "permission",
    instance: str = "sentence",
    test_corpus: str = "",
    bias: bool = False,
    hamming: Sequence[float] = (),
    disjoint: bool = False,
) -> Draw:
    """One draw of a data set.

    Args:
        dataset: "kappa=0.3", or any other κ from 0 to 1, which gets new hidden classifiers and new
            instances. Or a source for `load_srl`, from which instances are sampled: sentences with
            more than five arguments, or predicates with five or more. CoNLL-2004 as distributed
            keeps its split: the pool comes from its training part, and the test set from its own.
        seed: the seed of the draw.
        n_train, n_test: the numbers of instances.
        c4, bias: as in `make_synthetic`.
        instance: as in `load_srl`.
        test_corpus: a separate source of semantic roles for the test set.
        hamming: as in `make_synthetic`. By default it is the paper's (§5.1): N(5, 1) at κ = 1, and
            N(3, 1) elsewhere.
        disjoint: cut the corpus, in one random order, into samples that share no instance. The
            `seed` is then the number of the sample, from 0.
    """
    n_train, n_test = whole_number("n_train", n_train, 1), whole_number("n_test", n_test, 1)
    if (kappa := kappa_of(dataset)) is None:
        stamps = _stamp(dataset), _stamp(test_corpus)
        order = (0, whole_number("seed", seed, 0)) if disjoint else (seed, 0)
        data = _sampled(dataset, test_corpus, instance, *order, n_train, n_test, stamps)
    else:
        hamming = tuple(hamming) or ((5, 1) if kappa == 1 else (3, 1))
        data = _synthetic(n_train + n_test, kappa, hamming, c4, bias, seed)
    test = data.X[n_train:], data.y[n_train:]
    epochs = 5 if kappa is None else 7
    return Draw(
        Path(dataset).name, data.X[:n_train], data.y[:n_train], test, data.structure, epochs
    )


@lru_cache(maxsize=10)
def _synthetic(n: int, kappa: float, hamming: Any, c4: str, bias: bool, seed: int) -> Dataset:
    return make_synthetic(n, kappa=kappa, hamming=hamming, c4=c4, bias=bias, random_state=seed)


@lru_cache(maxsize=10)
def _sampled(
    corpus: str,
    test_corpus: str,
    instance: str,
    seed: int,
    place: int,
    n_train: int,
    n_test: int,
    _: object,
) -> Dataset:
    """The pool and then the test set, as one data set: the sample at `place` in a seed's order."""
    if test_corpus or is_release(corpus):
        parts = [(corpus, "train", n_train), (test_corpus or corpus, "test", n_test)]
    else:
        parts = [(corpus, "train", n_train + n_test)]
    rng = np.random.default_rng(seed)
    X, y, roles = [], [], set[Any]()
    for source, split, count in parts:
        data = _roles(source, split if is_release(source) else None, instance, _stamp(source))
        if (end := (place + 1) * count) > len(data.y):
            where = f"the {split} part of {source}" if is_release(source) else source
            raise ValueError(f"{end} instances are wanted, but {where} has {len(data.y)}")
        chosen = rng.permutation(len(data.y))[end - count : end]
        X += [data.X[i] for i in chosen]
        y += [data.y[i] for i in chosen]
        roles.update(data.structure.labels)
    return Dataset(X, y, role_structure(roles))


@lru_cache(maxsize=2)
def _roles(source: str, split: str | None, instance: str, _: Stamp) -> Dataset:
    fewest = 6 if instance == "sentence" else 5
    return load_srl(source, instance=instance, min_arguments=fewest, split=split)


def _stamp(source: str) -> Stamp:
    """What changes when a corpus on disk does, so that no cache outlives it."""
    files = [Path(source), *sorted(Path(source).rglob("*"))] if source else []
    return tuple((f.stat().st_mtime_ns, f.stat().st_size) for f in files if f.is_file())


@dataclass(frozen=True, kw_only=True)
class Reading:
    """One way to fill in what the paper leaves open. The defaults are those of Figures 1 to 3.

    Args:
        update: "thick" or "literal", the reading of Table 1; see `Perceptron`.
        bias: give the synthetic data a constant feature; pass it on to `draw`.
        order: train in the order of the "pool", or of the "questions".
        average: use the mean of the weights over all steps.
        beam: the width of the paper's beam search; 0 is exact inference.
    """

    update: str = "thick"
    bias: bool = False
    order: str = "pool"
    average: bool = False
    beam: int = 0

    def learner(self, drawn: Draw) -> Perceptron:
        """The paper's perceptron for a draw of the data, under this reading."""
        one_of("order", self.order, ("pool", "questions"))
        labels, rules = drawn.structure.labels, drawn.structure.constraints
        structure = Labeling(labels, constraints=rules, beam=self.beam or None)
        kind = Perceptron if self.order == "pool" else InOrderOfQuestions
        return kind.paper(
            structure, max_iter=drawn.epochs, update=self.update, average=self.average
        )


class InOrderOfQuestions(Perceptron):
    """Takes the instances in the order in which they were first asked about."""

    def _examples(self, problem: Problem) -> Ints:
        labelled = problem.labelled()
        return labelled[np.argsort(problem.turn[labelled])]
