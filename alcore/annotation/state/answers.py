"""From an answer to its record: the labels that write a marked span, and why one is refused."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from alcore._utils.checks import whole_number
from alcore._utils.json_lines import Record
from alcore.annotation.state.sheet import Sheet
from alcore.base.spaces import UNKNOWN
from alcore.constraints import AtMostOne, Constraint, Follows, Forbid, Requires, Rule
from alcore.data.spans import OUTSIDE, is_prefixed, spans, split_label
from alcore.structures.sequence_rules import BIO, FieldOnce

WHOLE_PASSAGES = (
    "A question is about a whole passage: answer it with tell(question, spans=[(start, end, type), "
    "...]). For questions about one span each, give ActiveLearner unit='span'"
)


class RuleError(ValueError):
    """An answer breaks rules, given the other labels of its instance.

    Attributes:
        rules: their names.
        reason: what is wrong, in a sentence.
        variables: the positions of the other labels that it is about.
    """

    def __init__(
        self,
        message: str,
        rules: Sequence[str] = (),
        reason: str = "",
        variables: Sequence[int] = (),
    ) -> None:
        super().__init__(message)
        self.rules, self.reason, self.variables = list(rules), reason, list(variables)


@dataclass(frozen=True)
class Answer:
    """Labels for some variables of one instance. `values` has those that are not `None`."""

    instance: int
    variables: list[int]
    values: dict[int, int]

    @classmethod
    def checked(
        cls, sheet: Sheet, instance: int, variables: Sequence[int], labels: Sequence[Any]
    ) -> Self:
        """Refuse variables and labels that do not exist."""
        i = _home(sheet, instance)
        positions = [_index("variable", t, sheet.data.lengths[i]) for t in variables]
        if isinstance(labels, str) or not hasattr(labels, "__len__"):
            raise ValueError(f"labels must be a list, one for each variable, not {labels!r}")
        if len(labels) != len(positions):
            advice = f". {WHOLE_PASSAGES}" if sheet.in_spans and len(labels) == 1 else ""
            raise ValueError(f"got {len(labels)} labels for {len(positions)} variables{advice}")
        values = {
            t: sheet.structure.value(label, f"instance {i}, variable {t}")
            for t, label in zip(positions, labels, strict=True)
            if label is not None
        }
        return cls(i, positions, values)

    def record(self, sheet: Sheet, event: str, overrule: bool, notes: Record) -> Record:
        """What the log is to hold of it. One that breaks a rule is refused, or else overrules."""
        i, variables, names = self.instance, self.variables, sheet.structure.labels
        changes = dict.fromkeys(variables if event == "correct" else (), UNKNOWN) | self.values
        given = sheet.given[sheet.batch.span(i)].copy()
        given[list(changes)] = list(changes.values())
        if broken := sheet.broken(i, given):
            if not overrule:
                raise _refusal(sheet, i, sheet.named(given), sorted(changes), broken)
            notes = notes | {"overruled": broken}
        labels = [names[self.values[t]] if t in self.values else None for t in variables]
        about = sheet.data.about(i, variables)
        return {"event": event, **about, "labels": labels, **notes, "label_set": names}


def mark(sheet: Sheet, instance: int, start: int, end: int, kind: Any) -> dict[int, Any]:
    """What `marked` sets and clears in an instance, with everybody's labels where they differ."""
    i, start, end = checked_span(sheet, instance, start, end)
    span = sheet.batch.span(i)
    opinions = [sheet.given[span]]
    if sheet.disputed[span].any():
        opinions += [opinion.values for opinion in sheet.replay(i).opinions.values()]
    return marked(sheet.structure.labels, map(sheet.named, opinions), start, end, kind)


def whole(sheet: Sheet, instance: int, found: Iterable[Any]) -> list[Any]:
    """The labels of an instance that has these spans, and no others."""
    given: dict[int, Any] = {}
    for span in found:
        if not isinstance(span, tuple | list) or len(span) != 3 or span[2] is None:
            raise ValueError(f"spans must be a list of (start, end, type), but has {span!r:.60}")
        _, start, end = checked_span(sheet, instance, span[0], span[1])
        if not given.keys().isdisjoint(range(start, end)):
            raise ValueError(f"the span {span!r} overlaps another")
        given |= marked(sheet.structure.labels, [], start, end, span[2])
    n = sheet.data.lengths[_home(sheet, instance)]
    if len(given) < n and OUTSIDE not in sheet.structure.index:
        raise ValueError(f"there is no label 'O', so the spans must cover all {n} tokens")
    return [given.get(t, OUTSIDE) for t in range(n)]


def checked_span(sheet: Sheet, instance: int, start: int, end: int) -> tuple[int, int, int]:
    """Refuse an instance or tokens that do not exist."""
    i = _home(sheet, instance)
    start = _index("variable", start, n := sheet.data.lengths[i])
    if not start < whole_number("end", end, 0) <= n:
        raise ValueError(f"end must be from {start + 1} to {n}, one past the last token")
    return i, start, int(end)


def kinds(labels: Sequence[Any]) -> list[Any]:
    """What a span can be marked as: the labels without their `B-` and `I-`."""
    return list(dict.fromkeys(split_label(x)[1] for x in labels) if is_prefixed(labels) else labels)


def marked(
    labels: Sequence[Any], opinions: Iterable[Sequence[Any]], start: int, end: int, kind: Any
) -> dict[int, Any]:
    """The label of each position that a mark sets, and `None` for each that it clears.

    What is left of a span that it overlaps, in any of the `opinions`, is cleared. Only a field that
    gives up one of its ends to another keeps the rest.
    """
    if kind is not None and kind not in kinds(labels):
        raise ValueError(f"unknown type {kind!r}; mark takes one of {kinds(labels)!r:.200}")
    prefixed = is_prefixed(labels)
    if prefixed and any(split_label(label)[0] in ("E", "S") for label in labels):
        raise ValueError("mark takes IOB2 or plain labels, and these are BIOES; convert them")
    new = dict.fromkeys(range(start, end), kind)
    if prefixed and kind not in (None, OUTSIDE):
        new = {t: ("B" if t == start else "I") + (f"-{kind}" if kind else "") for t in new}
    found = [(a, b, own, given[a]) for given in opinions for a, b, own in spans(given)]
    for a, b, own, first in found:
        is_trimmed = not prefixed and own != kind and not (a < start and end < b)
        is_headless = a == end and split_label(first)[0] == "I"
        if (a < end and start < b and not is_trimmed) or is_headless:
            new = dict.fromkeys(range(a, b)) | new
    # Clearing one person's entity can cut into another's.
    entities = [set(range(a, b)) for a, b, _, _ in found] if prefixed else []
    while cut := [own for own in entities if own & new.keys() and own - new.keys()]:
        new = dict.fromkeys(set().union(*cut)) | new
    return dict(sorted(new.items()))


def _home(sheet: Sheet, instance: int) -> int:
    """Where an answer goes: to its instance, or to the copy of it that has a conflict."""
    i = _index("instance", instance, len(sheet.batch))
    copy = int(sheet.follows[i])
    return copy if sheet.disputed[sheet.batch.span(copy)].any() else i


def _index(name: str, value: Any, size: int) -> int:
    if whole_number(name, value, 0) >= size:
        raise ValueError(f"there is no {name} {value}; they run from 0 to {size - 1}")
    return int(value)


def _refusal(
    sheet: Sheet, i: int, labels: list[Any], new: list[int], broken: list[str]
) -> RuleError:
    rule = {repr(rule): rule for rule in sheet.structure.constraints}.get(broken[0], broken[0])
    text = sheet.data.text
    reason, others = _explain(rule, labels, new, text.tokens[i] if text else None)
    advice = "Correct this or another of its labels, or pass overrule=True"
    return RuleError(f"instance {i}: {reason}. {advice}", broken, f"{reason}.", others)


def _explain(
    rule: Constraint | str, labels: Sequence[Any], new: Sequence[int], tokens: Sequence[str] | None
) -> tuple[str, list[int]]:
    """A sentence, and the positions that it points at. `labels` hold the answer, at `new`."""
    match rule:
        case FieldOnce(field):
            runs = [range(a, b) for a, b, kind in spans(labels) if kind == field]
            if not (others := [run for run in runs if not set(run) <= set(new)]):
                return f"There can be only one run of {field}, and this makes two", []
            if len(others) < len(runs) or len(runs) == 1:
                where = _place(others[0], tokens)
                return f"There can be only one run of {field}, and it is at {where}", [*others[0]]
            left = next((run for run in reversed(runs) if run.start < new[0]), runs[0])
            right = next((run for run in runs if run.start > left.start), runs[0])
            where = f"{_place(left, tokens)} from {_place(right, tokens)}"
            return f"There can be only one run of {field}, and this parts {where}", [*left, *right]
        case AtMostOne(label):
            said = f"There can be only one {label}"
            other = [t for t, x in enumerate(labels) if x == label and t not in new][:1]
            return f"{said}, and it is at {_place(other, tokens)}" if other else said, other
        case BIO():
            for t in range(len(labels)):
                prefix, kind = split_label(labels[t])
                before = labels[t - 1] if t else "O"
                if prefix == "I" and before is not None and split_label(before)[1] != kind:
                    where = _place([t], tokens)
                    said = f"No {kind or 'span'} comes before {where}, so it cannot continue one"
                    return said, [u for u in (t - 1, t) if u >= 0 and u not in new]
            return "This leaves a span without its beginning", []
        case Requires(label, needed):
            place = "before it" if rule.earlier else "with it"
            return f"Any {label} needs a {needed} {place}, and this leaves no room for one", []
        case Forbid(label):
            return f"There can be no {label} at {_place([rule.at], tokens)}", []
        case Follows(label, after):
            always = "always, and only," if rule.always else "only"
            return f"{label} comes {always} directly after {' then '.join(map(str, after))}", []
        case Rule():
            return f"This breaks the rule {repr(rule)[len('Rule(') : -1]!r}", []
        case str():
            return "This label is not among those allowed here", []
    return f"This breaks the rule {rule!r}", []


def _place(run: Sequence[int], tokens: Sequence[str] | None) -> str:
    numbers = f"position {run[0]}" if len(run) == 1 else f"positions {run[0]} to {run[-1]}"
    if tokens is None:
        return numbers
    words = " ".join(tokens[run[0] : run[-1] + 1])
    return f"“{words if len(words) <= 40 else words[:39] + '…'}” ({numbers})"
