from itertools import groupby, pairwise

import alcore as al
from contract import Case
from contract.case_labeling import RULES, obeys

TAGS = ["O", "B-x", "I-x", "B-y", "I-y"]


def chain_case(name, labels, rules=(), **options):
    K = len(labels)

    def transitions(x, y, weights):
        path = [K, *map(list(labels).index, y), K] if y else []
        return sum(weights[j * (K + 1) + k] for j, k in pairwise(path))

    return Case(name, al.Chain(labels, constraints=rules), joint=transitions, **options)


def valid_bio(x, y):
    return all(a[1:] == b[1:] for a, b in pairwise(["O", *y]) if b[0] == "I")


def one_run_each(x, y):
    return len(list(groupby(y))) == len(set(y))


def some_allowed(features, rng):
    allowed = [["a", "c"] if rng.random() < 0.3 else None for _ in features]
    return al.Instance(features, allowed=allowed)


def no_first_c(x, y):
    return y[:1] != ["c"]


def anything(x, y):
    return True


CASES = [
    chain_case("chain", list("abc"), instance=some_allowed),
    chain_case("chain-bio", TAGS, [al.BIO()], legal=valid_bio),
    chain_case(
        "chain-rules", list("abcd"), RULES, legal=lambda x, y: obeys(y), normalised=no_first_c
    ),
    chain_case(
        "chain-once", list("abcd"), [al.EachFieldOnce()], legal=one_run_each, normalised=anything
    ),
    chain_case(
        "chain-bio-once",
        TAGS,
        [al.BIO(), al.EachFieldOnce()],
        legal=lambda x, y: valid_bio(x, y) and y.count("B-x") <= 1 and y.count("B-y") <= 1,
        normalised=valid_bio,
    ),
]
