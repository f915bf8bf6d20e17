"""Active learning for structured outputs.

The files beside this one are Roth & Small (2006), in the order of reading: `synthetic`,
`constraints`, `labeling`, `inference`, `perceptron`, `querying`, `loop` and `simulation`. They
import each other, `base`, `selection` and the two private folders, and nothing else of alcore.

`__init__.pyi` lists the public names. A program loads only the files behind those that it uses.
"""

import lazy_loader as _lazy

from alcore._utils.process import collector_paused as _collector_paused

__version__ = "0.2.0"

_load, __dir__, _names = _lazy.attach_stub(__name__, __file__)
__getattr__ = _collector_paused()(_load)
__all__ = [name for name in _names if name not in ("base", "constraints", "data", "structures")]
