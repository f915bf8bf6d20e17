"""A `Pool` of a few instances, which does not wait for the pool that another thread is ranking.

In Python 3.11 a `cached_property` has one lock for all the instances of its class. So this subclass
has properties of its own.
"""

from functools import cached_property

from alcore.selection.pool import Pool

_PROPERTIES = {
    name: cached_property(shared.func)
    for name, shared in vars(Pool).items()
    if isinstance(shared, cached_property)
}
SidePool: type[Pool] = type("SidePool", (Pool,), _PROPERTIES)
