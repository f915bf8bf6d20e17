"""What a person can answer, in their terms: types of span and words, each with its key."""

from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase
from typing import Any, Self

from alcore.annotation.pool.scenes import Scene
from alcore.base.structure import Structure
from alcore.data.brackets import ABSENT
from alcore.data.spans import OUTSIDE, is_prefixed, split_label
from alcore.structures.matching import UNALIGNED, Matching
from alcore.structures.ranking import Ranking
from alcore.structures.tree import Tree

_DIGITS = "1234567890"
_NOTHING = OUTSIDE, ABSENT, UNALIGNED  # their key is "-"


@dataclass(frozen=True)
class Choices:
    """The answers to a question. The page knows each by its index.

    Attributes:
        labels: the structure's.
        names: of each label, or with `are_types`, of each type of span.
        nothing: the one among them that says that there is nothing here, if there is such a one.
        are_types: whether the labels write spans, as `B-PER` does.
        are_fixed: whether none can be added.
    """

    labels: tuple[Any, ...]
    names: dict[Any, str]
    nothing: Any = None
    are_types: bool = False
    are_fixed: bool = False

    @classmethod
    def of(cls, structure: Structure, scene: Scene | None = None) -> Self:
        """The choices of a structure; with a scene, those for its instance."""
        labels = tuple(structure.labels)
        names = {label: str(label) or '""' for label in labels}
        if isinstance(structure, Matching):
            words = scene["target"] if scene else [f"word {t}" for t in labels[:-1]]
            names = dict(enumerate(words)) | {UNALIGNED: "no link"}
            return cls(labels, names, UNALIGNED, are_fixed=True)
        if isinstance(structure, Tree):
            return cls(labels, names | {ABSENT: "no phrase"}, ABSENT)
        if isinstance(structure, Ranking):
            names = {0: "irrelevant", 1: "relevant"} if labels == (0, 1) else names
            return cls(labels, names, are_fixed=True)
        nothing = OUTSIDE if OUTSIDE in labels else None
        if not is_prefixed(labels) or scene:
            return cls(labels, names, nothing)
        kinds = [split_label(label)[1] for label in labels if label != OUTSIDE]
        outside = {OUTSIDE: "no entity"} if nothing else {}
        names = outside | {kind: kind or "span" for kind in kinds}
        return cls(labels, names, nothing, are_types=True)

    def name(self, label: Any) -> str:
        """What a person calls a label."""
        return self.names[self._behind(label)]

    def index(self, label: Any) -> int | None:
        """The choice that gives a label, if any does."""
        choice = self._behind(label)
        return list(self.names).index(choice) if choice in self.names else None

    def written(self, choice: Any, length: int) -> list[Any]:
        """The labels that give a choice to so many variables, in whichever scheme they have."""
        if not self.are_types or choice in (None, OUTSIDE):
            return [choice] * length
        parts = {split_label(label): label for label in self.labels}
        wanted = ["SBI"] if length == 1 else ["BI", *["I"] * (length - 2), "EI"]
        found = [[parts[p, choice] for p in own if (p, choice) in parts] for own in wanted]
        if not all(found):
            raise ValueError(f"the labels cannot write a {choice} of {length} words")
        return [labels[0] for labels in found]

    def new_labels(self, name: str) -> list[str]:
        """The labels that a further choice needs."""
        if not name or name in self.names or name in self.names.values():
            raise ValueError(f"there is a “{name}” already" if name else "it needs a name")
        if not self.are_types:
            return [name]
        prefixes = dict.fromkeys(label[0] for label in self.labels if label != OUTSIDE)
        return [f"{prefix}-{name}" for prefix in prefixes]

    def keys(self) -> list[str]:
        """A key for each of the first 62 choices: its initial if that is free, else a digit.

        A key depends on the choices before it only, so adding one moves no other.
        """
        free, chosen = [*_DIGITS, *ascii_lowercase, *ascii_uppercase], []
        for choice, name in self.names.items():
            if choice == self.nothing and choice in _NOTHING:
                chosen.append("-")
            elif free:
                chosen.append(next(key for key in [_initial(name), *free] if key in free))
                free.remove(chosen[-1])
            else:
                chosen.append("")
        return chosen

    def spare_keys(self, n_opinions: int) -> tuple[list[str], list[str]]:
        """The keys that no choice has, with or without Shift: for opinions, and for words."""
        taken = {key.lower() for key in self.keys()}
        opinions = [key for key in _DIGITS if key not in taken][:n_opinions]
        every = ascii_lowercase + _DIGITS + ascii_uppercase
        return opinions, [key for key in every if key.lower() not in {*taken, *opinions}]

    def _behind(self, label: Any) -> Any:
        return split_label(label)[1] if self.are_types else label


def _initial(name: str) -> str:
    """The telling character of a name: 0 for the role A0, and t for AM-TMP."""
    own = name.removeprefix("AM-")
    return own[1] if len(own) == 2 and own[1].isdigit() else own[:1].lower()
