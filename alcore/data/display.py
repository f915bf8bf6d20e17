"""Texts with their spans highlighted, as HTML for a notebook."""

import html
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

MOST_TEXTS, MOST_CHARACTERS, MOST_OF_A_NAME = 20, 1000, 60
Marked = tuple[Any, str, Iterable[tuple[int, int, Any]]]  # a name, a text and its spans

# Controls, those that reorder the text around them, and halves of characters.
_UNSAFE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# MathJax skips a <pre>, and these classes.
_BLOCK = (
    '<pre class="tex2jax_ignore mathjax_ignore" style="white-space:pre-wrap;margin:.3em 0;'
    'background:none;{style}">{content}</pre>'
)
_PROSE = "font-family:inherit;line-height:1.7"
_SMALL = '<bdi style="font-size:.75em;opacity:.7;margin:0 .4em">{}</bdi>'


def highlighted(texts: Iterable[Marked], total: int, heading: str = "") -> str:
    """The start of the first few of `total` texts. Whatever they hold is shown as text."""
    blocks = [("", _escaped(heading, 5 * MOST_CHARACTERS))] if heading else []
    hues: dict[Any, int] = {}
    for name, text, spans in islice(texts, MOST_TEXTS):
        blocks.append((_PROSE, f"{_small(name)}<bdi>{_marked(text, spans, hues)}</bdi>"))
    if total > MOST_TEXTS:
        blocks.append((_PROSE, f"… and {total - MOST_TEXTS:,} more"))
    return "".join(_BLOCK.format(style=style, content=content) for style, content in blocks)


def _marked(text: str, spans: Iterable[tuple[int, int, Any]], hues: dict[Any, int]) -> str:
    shown, parts, done = text[:MOST_CHARACTERS], [], 0
    for start, end, label in spans:
        if start >= len(shown):
            break
        hue = hues.setdefault(label, 210 + 137 * len(hues))  # the golden angle keeps them apart
        style = f"background:hsla({hue},80%,55%,.3);color:inherit;border-radius:.2em"
        parts.append(_escaped(shown[done:start]))
        parts.append(f'<mark style="{style}">{_escaped(shown[start:end])}{_small(label)}</mark>')
        done = end
    return "".join(parts) + _escaped(shown[done:]) + "…" * (len(text) > len(shown))


def _small(name: Any) -> str:
    return "" if name is None else _SMALL.format(_escaped(str(name), MOST_OF_A_NAME))


def _escaped(text: str, most: int = MOST_CHARACTERS) -> str:
    return html.escape(_UNSAFE.sub("\ufffd", text[:most]))
