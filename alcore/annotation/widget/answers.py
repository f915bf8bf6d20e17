"""What each way of answering saves. Each function writes one record, which one undo takes back."""

from collections.abc import Sequence
from typing import Any

from alcore.annotation.state.marking import marked
from alcore.annotation.widget.screen import Range, Screen
from alcore.base.spaces import UNKNOWN
from alcore.data.spans import OUTSIDE, spans, split_label


class Answers:
    """Saves the answers to one screen. `notes` go into each record that answers its question."""

    def __init__(self, screen: Screen, *, overrule: bool = False, **notes: Any) -> None:
        self._screen, self._overrule, self._notes = screen, overrule, notes
        self._session, self._sheet = screen.session, screen.session.sheet
        self._labels = self._sheet.structure.labels
        self._parts = {split_label(label): label for label in self._labels}
        prefixes = {prefix for prefix, _ in self._parts} - {""}
        self._can_mark = screen.in_spans and prefixes in (set(), {"B"}, {"B", "I"})
        self._as_spans = {"action": "mark"} if self._can_mark else {}

    def choose(self, selection: Range, choice: Any) -> None:
        """Give the selected variables a label or a type; `None` makes them open again."""
        screen, variables = self._screen, range(*selection)
        given = self._sheet.named(self._sheet.given[screen.span])
        if self._can_mark:
            changed = list(marked(self._labels, [given], *selection, choice))
            # A mark also clears the other people's spans, so then it may change more.
            notes = {} if self._sheet.disputed[screen.span].any() else self._noted(changed)
            self._session.mark(
                screen.question.instance, *selection, choice, self._overrule, **notes
            )
            screen.touched.update(changed)
        elif screen.in_spans:
            overlapped = [range(a, b) for a, b, _ in spans(given) if a < variables.stop]
            cleared = {t: None for own in overlapped if own.stop > variables.start for t in own}
            written = self._written(choice, len(variables))
            self._save(cleared | dict(zip(variables, written, strict=True)))
        else:
            self._save(dict.fromkeys(variables, choice))

    def accept(self, ranges: Sequence[Range], *, blank_is_nothing: bool, **notes: Any) -> None:
        """Save some variables as they are shown."""
        screen = self._screen
        shown = self._sheet.named(screen.values)
        blank = screen.choices.nothing if blank_is_nothing else None
        labels = {t: blank if shown[t] is None else shown[t] for r in ranges for t in range(*r)}
        if None in labels.values():
            raise ValueError("there is no suggestion to accept here. Choose a label")
        if labels:
            self._save(labels, **self._as_spans | notes)

    def adopt(self, name: str) -> None:
        """Answer with somebody's opinion."""
        self._save(self._screen.opinions()[name], **self._as_spans)

    def skip(self) -> None:
        if pending := self._screen.pending():
            instance = self._screen.question.instance
            self._session.record("skip", instance, pending, [None] * len(pending))
            self._screen.touched.update(pending)

    def _save(self, labels: dict[int, Any], **notes: Any) -> None:
        screen, variables = self._screen, sorted(labels)
        is_answer = None not in labels.values() and not labels.keys().isdisjoint(screen.pending())
        self._session.record(
            "answer" if is_answer else "correct",
            screen.question.instance,
            variables,
            [labels[t] for t in variables],
            self._overrule,
            **self._noted(variables) | notes,
        )
        screen.touched.update(variables)

    def _noted(self, variables: list[int]) -> dict[str, Any]:
        """The notes of a record, with what was first suggested for the variables that are asked."""
        screen = self._screen
        asked = {t for t in screen.pending() if screen.first[t] != UNKNOWN}
        if screen.question.kind != "ask" or asked.isdisjoint(variables):
            return {}
        suggested = [self._labels[screen.first[t]] if t in asked else None for t in variables]
        return {"suggested": suggested, **self._notes}

    def _written(self, kind: Any, length: int) -> list[Any]:
        """A span in a scheme other than IOB2, such as BIOES or one that has only `I-`."""
        if kind in (None, OUTSIDE):
            return [kind] * length
        wanted = ["SBI"] if length == 1 else ["BI", *["I"] * (length - 2), "EI"]
        found = [[self._parts[p, kind] for p in own if (p, kind) in self._parts] for own in wanted]
        if not all(found):
            raise ValueError(f"the labels cannot write a {kind} of {length} words")
        return [labels[0] for labels in found]
