"""Which files an export may replace: those that hold nothing that it lacks."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from alcore._utils.arrays import Ints
from alcore._utils.caching import cache_folder
from alcore._utils.files import input_refused
from alcore.annotation.log.history import History
from alcore.data.readers.exports import Export, has_only_export_fields
from alcore.data.readers.formats import look_at


class Origin(NamedTuple):
    """What an export is made from: the labels from `y`, and the answers."""

    start: Ints
    history: History

    def receipt(self, sizes: Sequence[int] = ()) -> list[Any]:
        """The sizes of both and a digest: as they are, or as they were at these sizes."""
        n, m = sizes or (len(self.start), len(self.history.actions))
        content = self.start[:n].tobytes() + self.history.identity(m).encode(errors="replace")
        return [n, m, hashlib.sha256(content).hexdigest()]


def check(path: Path, new: Path, export: Export, origin: Origin) -> None:
    """Refuse to replace the file at `path` by `new`, which holds `export`, if work would be lost.

    Nothing is, if it is an unedited export of the same origin, which still has all its labels.
    Nor is a label that the learner started from, and that the user has just replaced.
    """
    if not path.is_file() or not path.stat().st_size:
        return
    if _is_from(path, origin) or _is_within(path, new):
        return
    if not has_only_export_fields(path) or not has_only_export_fields(new):
        raise input_refused(path, "it is no export of these answers, or was edited since")
    try:
        old = look_at(path)
    except ValueError as error:
        raise input_refused(path, f"it was edited since its export ({error})") from None
    corpus, rows = export.corpus, defaultdict(list)
    for i, tokens in enumerate(corpus.tokens):
        start = {(t, str(label)) for t, label in enumerate(export.replaced[i]) if label is not None}
        rows[tuple(tokens)].append(start | _from_people(corpus.y[i], corpus.sources[i]))
    for i, (tokens, labels, sources) in enumerate(zip(old.tokens, old.y, old.sources, strict=True)):
        if tuple(tokens) not in rows:
            raise input_refused(path, f"its instance {i} is not in the new export")
        theirs = _from_people(labels, sources)
        if lacking := min((theirs - own for own in rows[tuple(tokens)]), key=len):
            t, label = min(lacking)
            raise input_refused(
                path,
                f"in its instance {i}, {tokens[t]!r:.40} is {label!r}, which the new export lacks",
            )


def note_export(path: Path, origin: Origin) -> None:
    """Remember an export's content. Without that, `check` is only stricter."""
    with suppress(OSError):
        receipt = _receipt(path)
        receipt.parent.mkdir(exist_ok=True)
        receipt.write_text(json.dumps(origin.receipt()))


def _from_people(labels: list[Any], sources: list[str | None]) -> set[tuple[int, str]]:
    return {(t, str(x)) for t, x in enumerate(labels) if sources[t] in ("given", "audit")}


def _receipt(path: Path) -> Path:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(os.fsencode(path.resolve()))
    return cache_folder() / "exports" / digest.hexdigest()


def _is_from(path: Path, origin: Origin) -> bool:
    try:
        receipt = json.loads(_receipt(path).read_bytes())
    except (OSError, ValueError):
        return False
    return bool(receipt == origin.receipt(receipt[:2]))


def _is_within(path: Path, new: Path) -> bool:
    """Whether the new file has each record of the old: a line of JSON, or a block of lines."""
    if path.stat().st_size > new.stat().st_size:
        return False
    old, ours = path.read_bytes(), new.read_bytes()
    end = b"\n" if ours.startswith(b"{") else b"\n\n"
    return set(old.split(end)) <= set(ours.split(end))
