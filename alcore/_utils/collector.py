"""Python's collector of cycles, which walks the live objects again and again as they pile up."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Look for no cycles in this block or function, which makes many objects that stay alive.

    It must run no code of the user's, whose garbage would pile up meanwhile.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
