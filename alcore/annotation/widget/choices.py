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


@dataclass(frozen=True)
class Choices:
    """The answers to a question.

    Attributes:
        names: of each label, or with `are_types`, of each type of span.
        nothing: the one among them that says that there is nothing here, if there is such a one.
        are_types: whether the labels write spans, as `B-PER` does.
    """

    names: dict[Any, str]
    nothing: Any = None
    are_types: bool = False

    @classmethod
    def of(cls, structure: Structure, scene: Scene | None = None) -> Self:
        """The choices of a structure; with a scene, those for its instance."""
        labels = structure.labels
        names = {label: str(label) or '""' for label in labels}
        if isinstance(structure, Matching):
            words = scene["target"] if scene else [f"word {t}" for t in labels[:-1]]
            return cls(dict(enumerate(words)) | {UNALIGNED: "no link"}, UNALIGNED)
        if isinstance(structure, Tree):
            return cls(names | {ABSENT: "no phrase"}, ABSENT)
        if isinstance(structure, Ranking):
            return cls(
                {0: "irrelevant", 1: "relevant"} if [*labels] == [0, 1] else names, labels[0]
            )
        nothing = OUTSIDE if OUTSIDE in labels else None
        if not is_prefixed(labels) or scene:
            return cls(names, nothing)
        kinds = [split_label(label)[1] for label in labels if label != OUTSIDE]
        outside = {OUTSIDE: "no entity"} if nothing else {}
        return cls(outside | {kind: kind for kind in kinds}, nothing, are_types=True)

    def behind(self, label: Any) -> Any:
        """The choice that gives this label."""
        return split_label(label)[1] if self.are_types else label

    def name(self, label: Any) -> str:
        """What a person calls a label."""
        return self.names.get(self.behind(label), str(label))

    def keys(self) -> list[str]:
        """A key for each of the first 62 choices: its initial if that is free, else the next digit.

        `O` always has the key o. Any other key depends on the choices before it only, so adding one
        moves no other.
        """
        fixed = {self.nothing: _FIXED[self.nothing]} if self.nothing in _FIXED else {}
        free = [key for key in _KEYS if key not in fixed.values()]
        chosen = []
        for choice, name in self.names.items():
            if choice in fixed or not free:
                chosen.append(fixed.get(choice, ""))
            else:
                chosen.append(next(key for key in [_initial(name), *free] if key in free))
                free.remove(chosen[-1])
        return chosen


_KEYS = f"2345678910{ascii_lowercase}{ascii_uppercase}"  # 1 and 0 come late: they look like l and o
_FIXED = {OUTSIDE: "o", ABSENT: "-", UNALIGNED: "-"}


def _initial(name: str) -> str:
    """The telling character of a name: 0 for the role A0, and t for AM-TMP."""
    own = name.removeprefix("AM-")
    return own[1] if len(own) == 2 and own[1].isdigit() else own[:1].lower()
