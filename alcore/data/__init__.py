"""Text and its labels: corpora, spans, brackets and metrics, with readers and features in folders.

It imports the paper's files and what lies beneath them.
"""

import lazy_loader as _lazy

__getattr__, _, _ = _lazy.attach(__name__, ["spans"])  # which the reference names
