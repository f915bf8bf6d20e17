"""The history as a list to search and to go back through."""

from collections.abc import Iterator
from itertools import islice
from unicodedata import normalize

from alcore.annotation.pool.scenes import scene_of
from alcore.annotation.session import Session
from alcore.annotation.widget.choices import Choices
from alcore.annotation.widget.drawing import View, parts
from alcore.annotation.widget.screen import words_of

_PARTS = 12  # of one answer; the rest are counted
_AROUND = 4  # words of context on either side


def search(session: Session, word: str, label: str, count: int) -> View:
    """The latest `count` answers that gave this label to words that hold `word`; "" is any."""
    rows = list(islice(_matches(session, _folded(word.strip()), label), count + 1))
    choices = Choices.of(session.sheet.structure)
    is_link = "target" in (scene_of(session.data.text, 0) or {})
    labels = [choices.names[choices.nothing]] if is_link else list(choices.names.values())
    return {"rows": rows[:count], "more": len(rows) > count, "labels": labels}


def _matches(session: Session, word: str, label: str) -> Iterator[View]:
    sheet, text = session.sheet, session.data.text
    for row in reversed(session.history.rows()):
        i, variables = row["instance"], row["variables"]
        if row["kind"] == "audit" or not variables or i >= len(sheet.batch):
            continue
        words = words_of(session, i, variables)
        if word not in _folded(" ".join(words)):
            continue
        choices = Choices.of(sheet.structure, scene := scene_of(text, i))
        found = parts(choices, words, dict(zip(variables, row["labels"], strict=True)))
        if label and not any(name == label and word in _folded(own) for own, name in found):
            continue
        now = sheet.named(sheet.given[sheet.batch.span(i)][variables])
        if row["undone"] or row["kind"] == "skip":
            state = "undone" if row["undone"] else "skipped"
        else:
            state = "" if now == row["labels"] else "changed since"
        around = text.tokens[i] if text and not scene else []
        yield {
            "instance": i,
            "variables": variables,
            "before": " ".join(around[max(variables[0] - _AROUND, 0) : variables[0]]),
            "after": " ".join(around[variables[-1] + 1 :][:_AROUND]),
            "parts": found[:_PARTS],
            "others": max(len(found) - _PARTS, 0),
            "nothing": choices.names.get(choices.nothing),
            "state": state,
            "name": row["name"] or "",
        }


def _folded(text: str) -> str:
    return normalize("NFC", text).casefold()
