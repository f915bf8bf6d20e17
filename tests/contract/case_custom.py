"""The structure that docs/extending.md writes, run from that page."""

import re
from itertools import pairwise
from pathlib import Path

from contract import Case

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
[EXAMPLE] = [code for code in re.findall(r"```python\n(.*?)```", PAGE, re.S) if "Stages" in code]
exec(EXAMPLE.partition("\n\n\nrng")[0], written := {})

CASES = [
    Case(
        "custom",
        written["Stages"](list("abc")),
        legal=lambda x, y: y == sorted(y),
        joint=lambda x, y, weights: sum(weights["abc".index(b)] for a, b in pairwise(y) if a == b),
        sizes=(0, 1, 3, 5),
    )
]
