"""What every structure and learner builds on: their contracts, encoded data and shared kernels.

A `Structure` binds to a `Batch` as a space, and a `Problem` adds the revealed labels. It imports
`_utils`, `_native` and `constraints`.
"""

import lazy_loader as _lazy

__getattr__, _, _ = _lazy.attach(__name__, ["learner"])  # which the reference names
