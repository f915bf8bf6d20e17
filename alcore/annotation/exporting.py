"""From the labels of a session to the corpus that an export holds."""

from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from alcore._utils.arrays import Flags, Ints
from alcore._utils.files import atomic_write, keep_private
from alcore.annotation import overwriting
from alcore.annotation.quality.audit import to_recheck
from alcore.annotation.state.sheet import Sheet
from alcore.base.spaces import UNKNOWN
from alcore.data.readers import formats
from alcore.data.readers.writing import Export
from alcore.data.spans import OUTSIDE
from alcore.data.texts import Texts, as_texts


def sources(sheet: Sheet, values: Ints, *, with_audit: bool = False) -> list[list[str | None]]:
    """Where each of the `values` of a sheet's variables comes from."""
    has_label = [v != UNKNOWN for v in (sheet.given, sheet.inferred, values)]
    is_audit = has_label[0] & sheet.held[sheet.batch.owner] & with_audit
    kinds = np.select([~has_label[2], is_audit, *has_label], [4, *range(4)])
    marks = np.array(["audit", "given", "inferred", "predicted", None], object)[kinds].tolist()
    return [marks[a:b] for a, b in pairwise(sheet.batch.offsets.tolist())]


def labelled(text: Texts | None, sheet: Sheet, values: Ints) -> Export:
    """The pool with these values as labels. Without text, a variable's position stands for it."""
    text = text or as_texts([list(map(str, range(n))) for n in sheet.batch.lengths])
    values = np.where(_outdated(sheet), UNKNOWN, values)
    y = sheet.structure.name(values, sheet.batch.offsets)
    flags = sheet.whole[sheet.batch.variables(sheet.follows)].tolist()
    whole = [flags[a:b] for a, b in pairwise(sheet.batch.offsets.tolist())]
    kept: dict[str, Any] = {field.name: getattr(text, field.name) for field in fields(Texts)}
    kept.update(y=y, sources=sources(sheet, values, with_audit=True), whole=whole)
    kept["documents"] = text.documents and sheet.reserve.documents.tolist()
    start = sheet.structure.name(sheet.replaced(), sheet.batch.offsets)
    return Export(**kept, numbers=list(range(len(y))), replaced=start)


def _outdated(sheet: Sheet) -> Flags:
    """The audit's labels that a new type may change. As gold they would count it as an error."""
    flags, labels = np.zeros(len(sheet.given), dtype=bool), sheet.structure.labels
    for i in sheet.audited.tolist():
        flags[sheet.batch.span(i)] = sheet.outdated(sheet.follows[i])
    return flags & (sheet.known() == labels.index(OUTSIDE)) if OUTSIDE in labels else flags


def part(corpus: Export, sheet: Sheet, format: str, *, audit: bool) -> Export:
    """The instances that an export holds. Other tools would train on the audit."""
    if audit and not len(sheet.audited):
        raise ValueError("there is no audit to export; answer the questions of audit(100)")
    if audit and any(to_recheck(sheet, i).any() for i in sheet.follows[sheet.audited]):
        raise ValueError("the audit is older than an added label; answer audit() again first")
    if audit:
        is_labelled = sheet.held & sheet.any(sheet.given != UNKNOWN)
        return corpus[np.union1d(sheet.audited, np.flatnonzero(is_labelled))]
    if format in formats.OWN_WRITERS or not sheet.held.any():
        return corpus
    if not any(map(any, (rest := corpus[~sheet.held]).sources)):
        raise ValueError("only the audit has labels; to export it as a test set, pass audit=True")
    return rest


def write(path: Path, format: str, corpus: Export, origin: overwriting.Origin) -> list[str]:
    """Write a corpus whole or not at all, and return what the format could not hold."""
    with atomic_write(path) as scratch:
        losses = formats.write(format, corpus, scratch)
        overwriting.check(path, scratch, corpus, origin)
        keep_private(scratch)
    overwriting.note_export(path, origin)
    return losses
