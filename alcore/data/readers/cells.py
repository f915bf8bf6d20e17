"""Lists and numbers, as a cell of a table or a field of JSON may spell them."""

import ast
import json
import re
import warnings
from typing import Any

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = rf"{_STRING}|-?\d{{1,18}}+|None"
# NumPy prints ['a' 'b'], which Python would read as one string.
_ARRAY = re.compile(rf"\[\s*+(?:{_ITEM}|\.\.\.)(?:\s++(?:{_ITEM}|\.\.\.))++\s*+\]")
_WITH_COMMAS = re.compile(r"(\s*+(O|[BIESLU]-[^\s,]++)\s*+(,|$))++")
_REPR = re.compile(r"\s*(array\(\[|\[\s*(np\.\w+|array)\()")


def is_blank(cell: Any) -> bool:
    """Whether a cell holds nothing."""
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_score(cell: Any) -> bool:
    """Whether a cell holds a number in any spelling, such as `0,9` or `90%`."""
    return any(map(str.isdigit, str(cell)))


def literal(cell: str) -> Any:
    """The list or dict that a cell spells in JSON or as Python prints it; else `None`."""
    cell = cell.strip()
    if cell[:1] not in ("[", "{"):
        return None
    if _ARRAY.fullmatch(cell):
        items = re.findall(rf"{_ITEM}|\.\.\.", cell)
        if "..." in items:
            raise ValueError(f"the array {cell!r:.40} was cut short when it was printed")
        cell = f"[{','.join(items)}]".replace("\n", "\\n")
    elif cell.startswith("[{"):  # an array of objects has a line for each
        cell = cell.replace("}\n {", "}, {")
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
            return ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def listed(value: Any, name: str) -> list[Any] | None:
    """A field that is a list. In a table's cell it is spelt out, or has spaces between items."""
    if isinstance(value, list | None):
        return value
    if isinstance(value, str):
        parsed = literal(value)
        is_broken = name != "tokens" and re.match(r"\s*\[\s*[\[({\"']", value)
        if parsed is None and (is_broken or _REPR.match(value)):
            raise ValueError(f"cannot read the {name} {value!r:.60}")
        if name == "labels" and _WITH_COMMAS.fullmatch(value):
            value = value.replace(",", " ")
        value = (value.split() or None) if parsed is None else parsed
    value = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(value, list | tuple | None):
        raise ValueError(f"the {name} must be a list, not {value!r:.40}")
    return None if value is None else list(value)


def whole(value: Any) -> int:
    """An offset, which a spreadsheet may have saved as `12.0`."""
    try:
        if not isinstance(value, bool) and float(value).is_integer():
            return int(float(value))
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{value!r:.40} is not a character offset")
