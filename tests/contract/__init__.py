"""The cases of structures/test_contract.py. A structure joins with a file `case_<name>.py` here.

That file defines `CASES`, a list of `Case`. Its oracles state what the structure means in the
plainest Python, and call none of the structure's code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from alcore.base.structure import Structure


@dataclass(frozen=True)
class Case:
    """One structure, with what enumeration needs to know about it.

    Attributes:
        name: the id of its tests.
        structure: keep it to about four labels.
        legal: `(x, labels)`: whether the instance x may have these labels. The suite itself
            sees to `Instance.allowed`.
        joint: `(x, labels, weights)`: the score of the parts that span several variables.
        instance: `(features, rng)`: an instance with this dense matrix, one row per variable.
        small: numbers of variables at which every labelling is enumerated.
        sizes: numbers of variables that are compared alone and in one batch, and learnt from.
        normalised: `(x, labels)`: whether they count towards Z, if that differs from `legal`.
    """

    name: str
    structure: Structure
    legal: Callable = lambda x, labels: True
    joint: Callable = lambda x, labels, weights: 0.0
    instance: Callable = lambda features, rng: features
    small: tuple[int, ...] = (0, 1, 2, 3, 5)
    sizes: tuple[int, ...] = (0, 1, 5, 11)
    normalised: Callable | None = None


def all_cases():
    files = sorted(Path(__file__).parent.glob("case_*.py"))
    return [case for file in files for case in import_module(f"{__name__}.{file.stem}").CASES]
