"""The rules on outputs: C in Roth & Small, §2.1.

A declarative constraint is a small automaton that reads the labels from left to right, which lets
inference be compiled and exact. A `Rule` is any Python function.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from alcore._utils.arrays import Label
from alcore._utils.checks import whole_number


class Constraint:
    """An automaton over labels. `step` gives the next state, or `None` if the rule is broken."""

    start: Hashable = ()

    def step(self, state: Any, label: Label) -> Hashable | None:
        """The state after `label`. Before the first label, the state is the attribute `start`."""
        return state

    def accepts(self, state: Any) -> bool:
        """Whether a labelling may end in this state."""
        return True

    def mentions(self) -> tuple[Label, ...]:
        """The labels that the rule names, so that a misspelt one is noticed."""
        return ()

    def expand(self, labels: Sequence[Label]) -> Sequence["Constraint"]:
        """The rules that this one stands for, given a structure's labels."""
        return (self,)

    def __call__(self, labels: Sequence[Label]) -> bool:
        """Whether a whole labelling obeys the rule."""
        state = self.start
        for label in labels:
            if (state := self.step(state, label)) is None:
                return False
        return self.accepts(state)


@dataclass(frozen=True)
class AtMostOne(Constraint):
    """No two variables have `label`."""

    label: Label
    start = False

    def step(self, state: bool, label: Label) -> bool | None:
        if label != self.label:
            return state
        return None if state else True

    def mentions(self) -> tuple[Label, ...]:
        return (self.label,)


@dataclass(frozen=True)
class Requires(Constraint):
    """Any `label` needs a `needed` somewhere, or with `earlier`, somewhere before it."""

    label: Label
    needed: Label
    _: KW_ONLY
    earlier: bool = False
    start = "free"

    def step(self, state: str, label: Label) -> str | None:
        if state == "met" or label == self.needed:
            return "met"
        if label == self.label:
            return None if self.earlier else "owing"
        return state

    def accepts(self, state: str) -> bool:
        return state != "owing"

    def mentions(self) -> tuple[Label, ...]:
        return self.label, self.needed


@dataclass(frozen=True)
class Forbid(Constraint):
    """The variable at position `at`, counted from 0, does not have `label`."""

    label: Label
    _: KW_ONLY
    at: int
    start = 0

    def __post_init__(self) -> None:
        whole_number("at", self.at, 0)

    def step(self, state: int, label: Label) -> int | None:
        if state == self.at and label == self.label:
            return None
        return min(state + 1, self.at + 1)

    def mentions(self) -> tuple[Label, ...]:
        return (self.label,)


@dataclass(frozen=True)
class Follows(Constraint):
    """`label` comes only directly after the labels `after`.

    With `always` it must come there, unless the labelling ends.
    """

    label: Label
    after: Sequence[Label]
    _: KW_ONLY
    always: bool = False

    def __post_init__(self) -> None:
        after = self.after if isinstance(self.after, list | tuple) else [self.after]
        object.__setattr__(self, "after", tuple(after))

    def step(self, state: tuple[Label, ...], label: Label) -> tuple[Label, ...] | None:
        """The state is the longest run of the latest labels with which `after` begins."""
        due = state == self.after
        if (label == self.label and not due) or (label != self.label and due and self.always):
            return None
        state = (*state, label)
        while state != self.after[: len(state)]:
            state = state[1:]
        return state

    def mentions(self) -> tuple[Label, ...]:
        return self.label, *self.after


@dataclass(frozen=True, repr=False)
class Rule(Constraint):
    """Any function from a list of labels to whether they are legal. Only a `Labeling` takes one.

    Args:
        check: called with the labels of a whole instance, or of one group.
        prefix: optional; called with the first labels. It returns false only if no labelling that
            starts so can be legal, which spares the search from trying them.
        name: what errors call the rule.
    """

    check: Callable[[list[Any]], Any]
    _: KW_ONLY
    prefix: Callable[[list[Any]], Any] | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if not callable(self.check) or not (self.prefix is None or callable(self.prefix)):
            raise ValueError("a Rule's check and prefix must be functions of a list of labels")

    def __call__(self, labels: Sequence[Label]) -> bool:
        return bool(self.check(list(labels)))

    def __repr__(self) -> str:
        return f"Rule({self.name or getattr(self.check, '__name__', 'function')})"
