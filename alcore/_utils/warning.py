"""Warnings that name the user's line, however deep in the package they arise."""

import sys
import traceback
import warnings
from itertools import takewhile


def warn(message: str) -> None:
    """Python 3.12 has `skip_file_prefixes` for this."""
    frames = traceback.walk_stack(sys._getframe())
    modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    ours = takewhile(lambda name: name.partition(".")[0] in ("alcore", "contextlib"), modules)
    warnings.warn(message, stacklevel=1 + len(list(ours)))
