"""The last step of every reading: the labels get their names and their scheme."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from alcore.data.reading import Reading
from alcore.data.spans import OUTSIDE, split_label
from alcore.data.spellings import counted, in_scheme, respelt, usual_spelling
from alcore.data.texts import Texts

LabelNames = Sequence[Any] | Mapping[Any, Any]
_IGNORED_BY_TRANSFORMERS = "-100"
_UNKNOWN = ("-", "_", "")
# B-PER, a Markdown link such as [Oslo](LOC), or a bracket of semantic roles.
_LABEL_LIKE = re.compile(r"(^|[|/])[BI]-[A-Z]{3}\w*$|\w\]\([A-Z]{3,}\)|^\([A-Z][\w-]*\*")


def named(corpus: Texts, names: LabelNames) -> Texts:
    """The corpus with names in place of its numbered labels."""
    if isinstance(names, str) or not isinstance(names, Sequence | Mapping):
        raise ValueError(f"label_names must be a list or a dict, not {names!r:.40}")
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    table = {_IGNORED_BY_TRANSFORMERS: None} | {str(number): name for number, name in pairs}
    spelling: dict[Any, Any] = {}
    for label in counted(corpus.y):
        prefix, number = split_label(label)
        if str(label) in table:
            spelling[label] = table[str(label)]
        elif prefix and number in table:  # from a span with a numbered type
            spelling[label] = f"{prefix}-{table[number]}"
        elif label != OUTSIDE:
            i = next(i for i, row in enumerate(corpus.y) if label in row)
            raise ValueError(f"instance {i} has the label {label!r}, which label_names lacks")
    return relabelled(corpus, respelt(corpus.y, spelling))


def schemed(corpus: Texts, scheme: str | None, reading: Reading) -> Texts:
    """The corpus with the labels of spans in `scheme`. Among them, spaCy's `-` is unknown."""
    y, counts = corpus.y, counted(corpus.y)
    known = Counter({label: n for label, n in counts.items() if label not in _UNKNOWN})
    if scheme and (spelling := usual_spelling(known)):
        if known != counts:
            y = respelt(y, dict.fromkeys(_UNKNOWN))
        if odd := [label for label in known if label not in spelling]:
            i = next(i for i, row in enumerate(y) if odd[0] in row)
            raise reading.undecided(
                f"most labels have prefixes, but {odd[0]!r} in instance {i} has none; mend it, or "
                "pass scheme=None to read labels as they stand"
            )
    y, found = in_scheme(y, scheme)
    reading.scheme = reading.scheme or found
    return corpus if y is corpus.y else relabelled(corpus, y)


def relabelled(corpus: Texts, y: list[list[Any]]) -> Texts:
    """The corpus with other labels. One that has become unknown loses its source."""
    sources = [
        [None if label is None else source for label, source in zip(row, own, strict=True)]
        if None in row
        else own
        for row, own in zip(y, corpus.sources, strict=True)
    ]
    return replace(corpus, y=y, sources=sources)


def as_predicted(corpus: Texts) -> Texts:
    """The corpus with all its labels marked as a model's."""
    sources = [[None if label is None else "predicted" for label in row] for row in corpus.y]
    return replace(corpus, sources=sources)


def check_tokens(corpus: Texts, reading: Reading) -> None:
    """Labels that no format accounts for end up among the tokens."""
    sample = list(islice(chain.from_iterable(corpus.tokens), 5000))
    found = list(filter(_LABEL_LIKE.search, sample))
    if len(found) > 1 and 50 * len(found) > len(sample):
        raise reading.undecided(
            f"tokens such as {found[0]!r} look like labels, in a layout that alcore does not read; "
            "if they are text, pass columns={'labels': None}"
        )
