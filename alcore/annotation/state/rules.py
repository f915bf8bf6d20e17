"""Why an answer is refused, in a sentence that points at the labels in its way."""

from collections.abc import Sequence
from typing import Any

from alcore.constraints import AtMostOne, Constraint, Follows, Forbid, Requires, Rule
from alcore.data.spans import spans, split_label
from alcore.structures.sequence_rules import BIO, FieldOnce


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


def explain(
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
