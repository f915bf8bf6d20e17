"""The corpus that an export holds, and which files it may replace: those with nothing more."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alcore._utils.arrays import Flags, Ints
from alcore._utils.caching import cache_folder
from alcore._utils.files import atomic_write, input_refused, keep_private
from alcore.annotation.log.history import History
from alcore.annotation.pool.scenes import exported
from alcore.annotation.state import predicting
from alcore.annotation.state.sheet import Sheet
from alcore.base.learner import Learner
from alcore.base.spaces import UNKNOWN
from alcore.data.readers import formats
from alcore.data.readers.exports import Export, has_only_export_fields, span_table
from alcore.data.readers.formats import look_at
from alcore.data.spans import OUTSIDE
from alcore.text.extracting import sure_spans
from alcore.text.tagger import Tagger


@dataclass(frozen=True)
class Provenance:
    """What an export is made from: the labels from `y`, and the answers."""

    start: Ints
    history: History

    def receipt(self, sizes: Sequence[int] = ()) -> list[Any]:
        """The sizes of both and a digest: as they are, or as they were at these sizes."""
        n, m = sizes or (len(self.start), len(self.history.actions))
        content = self.start[:n].tobytes() + self.history.identity(m).encode(errors="replace")
        return [n, m, hashlib.sha256(content).hexdigest()]


def sources(sheet: Sheet, values: Ints, *, with_audit: bool = False) -> list[list[str | None]]:
    """Where each of the `values` of a sheet's variables comes from."""
    has_label = [values == sheet.given, values == sheet.inferred, values != UNKNOWN]
    is_audit = has_label[0] & sheet.held[sheet.batch.owner] & with_audit
    kinds = np.select([~has_label[2], is_audit, *has_label], [4, *range(4)])
    marks = np.array(["audit", "given", "inferred", "predicted", None], object)[kinds].tolist()
    return [marks[a:b] for a, b in pairwise(sheet.batch.offsets.tolist())]


def labelled(sheet: Sheet, values: Ints) -> Export:
    """The pool with these values as labels."""
    text = sheet.data.shown
    values = np.where(_outdated(sheet), UNKNOWN, values)
    y = sheet.structure.name(values, sheet.batch.offsets)
    flags = sheet.whole[sheet.batch.variables(sheet.follows)].tolist()
    whole = [flags[a:b] for a, b in pairwise(sheet.batch.offsets.tolist())]
    marks = sources(sheet, values, with_audit=True)
    corpus = text.changed(y=y, sources=marks, origins=text.origins)
    start = sheet.structure.name(sheet.replaced(), sheet.batch.offsets)
    scenes = (
        [exported(scene) for scene in sheet.data.scenes if scene] if all(sheet.data.scenes) else []
    )
    return Export(corpus, whole, list(range(len(y))), start, scenes or None)


def entities(sheet: Sheet, model: Learner | None, *, foreign: bool) -> pd.DataFrame:
    """A row for each span of the labels, and for each that a model finds among the rest."""
    if sheet.data.text is None or any(sheet.data.scenes):
        raise ValueError("entities are spans of a text, and this pool is none; use to_frame()")
    values, first = [], 0
    sureness: dict[tuple[int, int, int], float] = {}
    for problem in predicting.problems(sheet, model, foreign=foreign) if model else ():
        assert model is not None
        values.append(predicting.best_values(sheet, model, problem))
        if isinstance(model, Tagger):
            scores = problem.masked(model.local_scores(problem.batch), problem.known)
            found = sure_spans(problem, scores, model.joint_, model.calibration_)
            sureness |= {(i, a, b): p for i, own in enumerate(found, first) for a, b, _, p in own}
        first += len(problem.batch)
    export = labelled(sheet, np.concatenate(values) if values else sheet.known())
    table = span_table(export.corpus, export.whole)
    confidence = np.array([sureness.get(place, np.nan) for place in table.index])
    table["confidence"] = np.where(table["source"] == "predicted", confidence, 1.0)
    return table.reset_index(drop=True)


def _outdated(sheet: Sheet) -> Flags:
    """The audit's labels that a new type may change. As gold they would count it as an error."""
    flags, labels = np.zeros(len(sheet.given), dtype=bool), sheet.structure.labels
    for i in sheet.audited.tolist():
        flags[sheet.batch.span(i)] = sheet.outdated(sheet.follows[i])
    return flags & (sheet.known() == labels.index(OUTSIDE)) if OUTSIDE in labels else flags


def part(export: Export, sheet: Sheet, format: str, *, audit: bool) -> Export:
    """The instances that an export holds. Other tools would train on the audit."""
    if audit and not len(sheet.audited):
        raise ValueError("there is no audit to export; answer the questions of audit(100)")
    if audit and any(sheet.to_recheck(i).any() for i in sheet.follows[sheet.audited]):
        raise ValueError("the audit is older than an added label; answer audit() again first")
    if audit:
        is_labelled = sheet.held & sheet.any(sheet.given != UNKNOWN)
        return export.part(np.union1d(sheet.audited, np.flatnonzero(is_labelled)))
    if format in formats.OWN_WRITERS or not sheet.held.any():
        return export
    rest = export.part(np.flatnonzero(~sheet.held))
    if not any(map(any, rest.corpus.sources)):
        raise ValueError("only the audit has labels; to export it as a test set, pass audit=True")
    return rest


def write(path: Path, format: str, export: Export, provenance: Provenance) -> list[str]:
    """Write a corpus whole or not at all, and return what the format could not hold."""
    with atomic_write(path) as scratch:
        losses = formats.write(format, export, scratch)
        _check_replaceable(path, scratch, export, provenance)
        keep_private(scratch)
    _note_export(path, provenance)
    return losses


def _check_replaceable(path: Path, new: Path, export: Export, provenance: Provenance) -> None:
    """Refuse to replace the file at `path` by `new`, which holds `export`, if work would be lost.

    Nothing is, if it is an unedited export of the same provenance, which still has all its labels.
    Nor is a label that the learner started from, and that the user has just replaced.
    """
    if not path.is_file() or not path.stat().st_size:
        return
    if _is_from(path, provenance) or _is_within(path, new):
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


def _note_export(path: Path, provenance: Provenance) -> None:
    """Remember an export's content. Without that, replacing it is only harder."""
    with suppress(OSError):
        receipt = _receipt(path)
        receipt.parent.mkdir(exist_ok=True)
        receipt.write_text(json.dumps(provenance.receipt()))


def _from_people(labels: list[Any], sources: list[str | None]) -> set[tuple[int, str]]:
    return {(t, str(x)) for t, x in enumerate(labels) if sources[t] in ("given", "audit")}


def _receipt(path: Path) -> Path:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(os.fsencode(path.resolve()))
    return cache_folder() / "exports" / digest.hexdigest()


def _is_from(path: Path, provenance: Provenance) -> bool:
    try:
        receipt = json.loads(_receipt(path).read_bytes())
    except (OSError, ValueError):
        return False
    return bool(receipt == provenance.receipt(receipt[:2]))


def _is_within(path: Path, new: Path) -> bool:
    """Whether the new file has each record of the old: a line of JSON, or a block of lines."""
    if path.stat().st_size > new.stat().st_size:
        return False
    old, ours = path.read_bytes(), new.read_bytes()
    end = b"\n" if ours.startswith(b"{") else b"\n\n"
    return set(old.split(end)) <= set(ours.split(end))
