"""python-crfsuite as a peer to compare with. It comes with the extra `benchmark`."""

import tempfile
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

MISSING = "python-crfsuite is not installed, so it is left out; the extra 'benchmark' has it."


def installed() -> bool:
    """Whether `CRFsuite` can be used."""
    return find_spec("pycrfsuite") is not None


class CRFsuite:
    """CRFsuite's L-BFGS trainer, with the prior and the stopping rule of `alcore.CRF(C=, tol=)`.

    It has a weight for every transition, and by its own default, one for a feature and a label
    only if they occur together in training.
    """

    def __init__(self, *, C: float = 1.0, tol: float = 1e-3) -> None:
        self.C, self.tol = C, tol

    def fit(self, X: Iterable[Any], y: Iterable[Sequence[str]]) -> Self:
        import pycrfsuite

        options = {"c2": 1 / (2 * self.C), "delta": self.tol, "period": 5}
        trainer = pycrfsuite.Trainer("lbfgs", options | {"feature.possible_transitions": 1}, False)
        for features, labels in zip(X, y, strict=True):
            trainer.append(features, labels)
        with tempfile.TemporaryDirectory() as folder:
            trainer.train(str(path := Path(folder, "model")))
            self.model_ = path.read_bytes()
        return self

    def predict(self, X: Iterable[Any]) -> list[list[str]]:
        import pycrfsuite

        tagger = pycrfsuite.Tagger()
        with tagger.open_inmemory(self.model_):
            return [tagger.tag(features) for features in X]
