"""From the labels of a session to the corpus that an export holds."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from alcore._utils.arrays import Flags, Ints
from alcore._utils.files import atomic_write, keep_private
from alcore.annotation import overwriting
from alcore.annotation.quality.audit import to_recheck
from alcore.annotation.state.sheet import Sheet
from alcore.base.spaces import UNKNOWN
from alcore.data.corpus import Corpus, as_corpus
from alcore.data.readers import formats
from alcore.data.readers.exports import Export
from alcore.data.spans import OUTSIDE


def sources(sheet: Sheet, values: Ints, *, with_audit: bool = False) -> list[list[str | None]]:
    """Where each of the `values` of a sheet's variables comes from."""
    has_label = [v != UNKNOWN for v in (sheet.given, sheet.inferred, values)]
    is_audit = has_label[0] & sheet.held[sheet.batch.owner] & with_audit
    kinds = np.select([~has_label[2], is_audit, *has_label], [4, *range(4)])
    marks = np.array(["audit", "given", "inferred", "predicted", None], object)[kinds].tolist()
    return [marks[a:b] for a, b in pairwise(sheet.batch.offsets.tolist())]


def labelled(text: Corpus | None, sheet: Sheet, values: Ints) -> Export:
    """The pool with these values as labels. Without text, a variable's position stands for it."""
    text = text or as_corpus([list(map(str, range(n))) for n in sheet.batch.lengths])
    values = np.where(_outdated(sheet), UNKNOWN, values)
    y = sheet.structure.name(values, sheet.batch.offsets)
    flags = sheet.whole[sheet.batch.variables(sheet.follows)].tolist()
    whole = [flags[a:b] for a, b in pairwise(sheet.batch.offsets.tolist())]
    documents = text.documents and sheet.reserve.documents.tolist()
    corpus = text.changed(y=y, documents=documents, sources=sources(sheet, values, with_audit=True))
    start = sheet.structure.name(sheet.replaced(), sheet.batch.offsets)
    return Export(corpus, whole, list(range(len(y))), start)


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
    if audit and any(to_recheck(sheet, i).any() for i in sheet.follows[sheet.audited]):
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


def write(path: Path, format: str, export: Export, origin: overwriting.Origin) -> list[str]:
    """Write a corpus whole or not at all, and return what the format could not hold."""
    with atomic_write(path) as scratch:
        losses = formats.write(format, export, scratch)
        overwriting.check(path, scratch, export, origin)
        keep_private(scratch)
    overwriting.note_export(path, origin)
    return losses
