"""Building a learner or a structure again, from its constructor's arguments."""

import inspect
from collections.abc import Iterable
from typing import Any

from alcore.base.learner import Learner


def with_labels(obj: Any, labels: Iterable[Any]) -> Any:
    """A learner or a structure like `obj`, with those of the `labels` that it lacks added."""
    known = getattr(obj, "structure", obj).labels
    if not (new := [label for label in dict.fromkeys(labels) if label not in known]):
        return obj
    if hasattr(obj, "with_more_labels"):
        return obj.with_more_labels(new)
    given = arguments(obj)
    if "structure" in given:
        return type(obj)(**given | {"structure": with_labels(given["structure"], new)})
    if "labels" not in given:
        raise ValueError(f"cannot add a label: {type(obj).__name__} has no argument `labels`")
    return type(obj)(**given | {"labels": [*given["labels"], *new]})


def arguments(obj: Any) -> dict[str, Any]:
    """The constructor's arguments that would build `obj` again."""
    if isinstance(obj, Learner):
        return obj.get_params(deep=False)
    names = inspect.signature(type(obj)).parameters
    if lacking := [name for name in names if not hasattr(obj, name)]:
        raise ValueError(
            f"cannot build this {type(obj).__name__} again: it must keep its argument "
            f"{lacking[0]!r} as an attribute of that name"
        )
    given = {name: getattr(obj, name) for name in names}
    if "constraints" in given:  # as declared: a rule about every field must reach a new label too
        given["constraints"] = getattr(obj, "declared", obj.constraints)
    return given
