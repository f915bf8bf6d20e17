"""The structures of Sarawagi's lecture, each with its inference. The paper's is `labeling`.

It imports `data`, the paper's files and what lies beneath them.

A structure's `bind` returns a *space*, whose contract is in `base.spaces`; `ChainSpace` is a short
model. For a space to be compiled (see `_native.compiled`):

- It is a named tuple from a module of alcore, with a class name that no other has.
- What its methods call is a `helper`, or `inlined` on a hot path. A function of plain arrays that
  Python calls is a `kernel`, or `native` if kernels call it too. One whose first argument is a
  space is a `loop`.
- Its methods are reached as `spaces.decode(space, ...)`. Numba would not cache a kernel that is
  handed a function.
- All that a kernel uses is in files that import from `_native` or define a named tuple. The cache
  of kernels is keyed on those, so a change elsewhere goes unnoticed.

A `Case` in `tests/contract/case_<name>.py` says in plain Python which outputs are legal. The tests
then compare its inference with enumeration, and run the learners and the queries on it.
"""

import lazy_loader as _lazy

__getattr__, _, _ = _lazy.attach(__name__, ["collective", "graph"])  # which the manual names
