from functools import cache
from itertools import product

import alcore as al
from contract import Case

RULES = [al.AtMostOne("a"), al.Requires("b", "c"), al.Forbid("c", at=0)]


def obeys(y):
    return y.count("a") <= 1 and ("b" not in y or "c" in y) and y[:1] != ["c"]


def grouped(features, rng):
    n = len(features)
    allowed = [["a", "d"] if rng.random() < 0.3 else None for _ in range(n)]
    return al.Instance(features, groups=rng.integers(2, size=n).tolist(), allowed=allowed)


def restricted(features, rng):
    allowed = [["a", "c"] if rng.random() < 0.3 else None for _ in range(len(features))]
    return al.Instance(features, allowed=allowed)


def each_group(check):
    return lambda x, y: all(
        check([k for k, g in zip(y, x.groups, strict=True) if g == key]) for key in (0, 1)
    )


@cache
def few_obey(n):
    return sum(obeys(list(y)) for y in product("abcd", repeat=n)) <= 128


def counted(y):
    """Z leaves out the illegal labellings only where the legal ones are few."""
    return obeys(y) or not few_obey(len(y))


def ends_differ(y):
    return len(y) < 2 or y[0] != y[-1]


CASES = [
    Case("labeling-free", al.Labeling(list("abc")), instance=restricted),
    Case(
        "labeling",
        al.Labeling(list("abcd"), constraints=RULES),
        lambda x, y: obeys(y),
        normalised=lambda x, y: counted(y),
    ),
    Case(
        "labeling-groups",
        al.Labeling(list("abcd"), constraints=RULES),
        each_group(obeys),
        instance=grouped,
        normalised=each_group(counted),
    ),
    Case(
        "labeling-rule",
        al.Labeling(list("abc"), constraints=[al.Rule(ends_differ)]),
        lambda x, y: ends_differ(y),
        sizes=(0, 1, 5),
    ),
]
