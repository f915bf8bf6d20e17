"""The audit: a random sample of whole instances, whose documents are kept from training."""

from dataclasses import replace
from typing import Any

import numpy as np

from alcore._utils.arrays import Ints
from alcore._utils.json_lines import Record
from alcore.annotation.state.answers import kinds
from alcore.annotation.state.sheet import Question, Sheet
from alcore.base.spaces import UNKNOWN
from alcore.data.spans import spans

_NOTABLE = 0.1  # the share of the pool that an audit may miss without a word
_ENOUGH = 20  # instances from documents of their own, beside which the others are not counted


def draw(sheet: Sheet, seed: int, n: int) -> list[Record]:
    """The records that draw instances of the reserve by their hashes, until n of them lack labels.

    Those that have labels are drawn like the others, or the sample would not be random. An instance
    keeps its lot, so after data is added, further draws even the sample out.
    """
    fractions = sheet.lots(f"audit {seed}")
    reserve, is_open = sheet.reserve, sheet.any(sheet.open())
    is_free = sheet.mine & (sheet.batch.lengths > 0) & ~sheet.is_audited & ~sheet.any(sheet.skipped)
    is_source = reserve.is_reserved | sheet.held
    missed = 0.0  # the share of the pool that had to be passed over for having labels
    lacking = n - len(np.unique(sheet.originals[is_source & is_free & is_open]))
    is_answered = sheet.any(sheet.given != sheet.start) & ~sheet.held
    is_begun = is_answered.any() or not sheet.mine.all()  # here, or by others of the team
    if lacking > 0 and not (reserve.is_reserved.any() and is_begun):
        # Before the first answer, the next groups are as good. A small pool has no others.
        is_taken = reserve.with_groups(sheet.any(sheet.given != UNKNOWN) | ~is_open) & ~is_source
        spare = np.flatnonzero(is_free & ~is_taken & ~is_source)
        order = reserve.groups if reserve.is_reserved.any() else fractions
        spare = sheet.distinct(spare[np.argsort(order[spare], kind="stable")])
        is_source = is_source | reserve.with_groups(spare[:lacking])
        missed = 0.0 if reserve.is_reserved.any() else float(is_taken.mean())
    candidates = np.flatnonzero(is_source & is_free)
    candidates = sheet.distinct(candidates[np.argsort(fractions[candidates], kind="stable")])
    wanted = np.flatnonzero(is_open[candidates])[:n]
    drawn = candidates[: wanted.max(initial=-1) + 1].tolist()
    notes = {
        "pool": len(fractions),
        "labelled": round(missed, 3),
        "document": reserve.has_documents,
    }
    return [{"event": "audit"} | sheet.data.whole(i) | notes for i in drawn]


def open_questions(sheet: Sheet) -> list[Question]:
    """The audited instances that are not finished, or were before a label was added.

    They have no suggestion, because a person who is shown one tends to agree with it. Only one
    that is open again suggests the person's own labels.
    """
    is_open, is_skipped = sheet.any(sheet.open()), sheet.any(sheet.skipped)
    questions = []
    for i in sheet.follows[sheet.audited].tolist():
        variables = list(range(sheet.batch.lengths[i]))
        if is_open[i] and not is_skipped[i]:
            questions.append(sheet.question(i, variables, "audit"))
        elif not is_skipped[i] and sheet.to_recheck(i).any():
            labels = sheet.named(sheet.known(sheet.batch.span(i)))
            questions.append(replace(sheet.question(i, variables, "audit"), suggestion=labels))
    return questions


def finished(sheet: Sheet) -> Ints:
    """The audited instances that a report counts: those that have all their labels."""
    done = sheet.audited[~sheet.any(sheet.known() == UNKNOWN)[sheet.audited]]
    done = done[np.array([not sheet.is_passed_over(i) for i in sheet.follows[done]], bool)]
    apart = done[~sheet.reserve.with_groups(sheet.any(sheet.trainable() != UNKNOWN))[done]]
    return apart if len(apart) >= _ENOUGH else done


def left_out(sheet: Sheet, instances: Ints) -> list[Any]:
    """The types or labels that were added after one of these instances was labelled."""
    lacked = {x for i in sheet.follows[instances] for own in sheet.lacked(i).values() for x in own}
    labels = sheet.structure.labels
    older = kinds([label for label in labels if label not in lacked])
    return [kind for kind in kinds(labels) if kind not in older] if lacked else []


def caveats(sheet: Sheet, starts_fitted: bool) -> list[str]:
    """Why the finished instances may not stand for new text."""
    records, counted, documents = sheet.history.audits, finished(sheet), sheet.reserve.documents
    drawn = np.isin([record["instance"] for record in records], counted)
    missed = np.array([record.get("labelled", 0) for record in records])[drawn]
    added = 1 - max((r.get("pool", np.inf) for r in records), default=np.inf) / len(sheet.batch)
    shared = np.isin(documents[counted], documents[sheet.any(sheet.trainable() != UNKNOWN)])
    said = []
    if starts_fitted:
        said.append("The model came fitted. The scores hold if that was on other documents.")
    if left := len(sheet.audited) - len(counted):
        said.append(
            f"{left} audited instance(s) are left out, as they lack labels or share a document "
            "with the training data."
        )
    if sheet.has_spans and not any(
        spans(sheet.named(sheet.known(sheet.batch.span(i)))) for i in counted
    ):
        said.append("The audit has no entity yet, so it cannot tell the recall; audit more.")
    if types := left_out(sheet, counted):
        said.append(f"Left out until audit() is answered again: {', '.join(map(str, types))}.")
    if shared.any():
        said.append(
            f"{shared.sum()} audited instance(s) share a document with the training data, so the "
            "scores hold for more text of these documents. New documents may score lower."
        )
    if len(missed) and missed.mean() > _NOTABLE:
        said.append(
            f"{missed.mean():.0%} of the pool had labels when the audit was drawn, so it speaks "
            "for the rest. Questions take the hardest instances, and new data may score lower."
        )
    if added > _NOTABLE:
        said.append(f"{added:.0%} of the pool was added since the audit; audit more to cover it.")
    return said
