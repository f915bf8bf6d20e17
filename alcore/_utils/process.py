"""What a long computation does to the process around it: pause its collector, and show progress."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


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


def progress_bar(*, show: bool, **options: Any) -> Any:
    """A bar on standard error; in Jupyter, one that leaves no trace for nbval to compare."""
    from tqdm import tqdm  # here, since `import alcore` loads this file

    kernel = sys.modules.get("ipykernel.kernelapp")
    if show and kernel and kernel.IPKernelApp.initialized():
        return tqdm(file=_CellLine(), leave=False, ncols=80, **options)
    return tqdm(disable=not show, **options)


class _CellLine:
    """A file for tqdm: one output of the running cell, which starts empty and ends empty."""

    encoding = "utf-8"

    def __init__(self) -> None:
        from IPython.display import display

        self.output = display({}, raw=True, display_id=True)

    def write(self, text: str) -> None:
        if text:
            self.output.update({"text/plain": text.strip()} if text.strip() else {}, raw=True)

    def flush(self) -> None:
        pass
