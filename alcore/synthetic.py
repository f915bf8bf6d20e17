"""The synthetic task of Roth & Small (2006), §5.1."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

from alcore._native.compiled import kernel
from alcore._utils.arrays import Flags, Floats, Ints
from alcore._utils.checks import number, one_of, whole_number
from alcore.base.instances import Dataset
from alcore.constraints import AtMostOne, Follows, Forbid, Requires
from alcore.labeling import Labeling

LABELS = ("w1", "w2", "w3", "w4")
N_VARIABLES, N_FEATURES = 5, 100
TRIAL_DRAWS, MOST_DRAWS = 500_000, 200_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Synthetic(Dataset):
    """A `Dataset` whose `overruled` counts each instance's labels that the constraints changed."""

    overruled: Ints


def make_synthetic(
    n: int = 10_000,
    *,
    kappa: float = 0.0,
    hamming: tuple[float, float] = (3, 1),
    c4: str = "permission",
    bias: bool = False,
    random_state: int | None = 0,
) -> Synthetic:
    """Draw five hidden linear classifiers, and `n` instances that they label under C1 to C4.

    Each instance is a sparse matrix with a row for each classifier. A row uses that classifier's
    own columns: 100 binary features, of which N(20, 5) are on, and with `bias` a constant.

    Args:
        n: the number of instances.
        kappa: the share of them that are exclusively globally learnable: the constraints change
            the labels that the classifiers would give alone.
        hamming: the mean and standard deviation of how many labels change in such an instance.
            A draw is rounded, and clipped to 1…5.
        c4: "permission" lets ω4 follow ω2 ω1, and "obligation" makes it.
        bias: add a constant, which the paper's task lacks. A model can then learn the hidden
            classifiers' offsets, but small batches of a margin query starve some classifiers. The
            other features and the labels are the same either way.
        random_state: the seed.
    """
    n, kappa = whole_number("n", n, 1), number("kappa", kappa, 0, 1)
    if np.shape(hamming) != (2,):
        raise ValueError(f"hamming must be a mean and a standard deviation, not {hamming!r}")
    mean = number("the mean of hamming", hamming[0], 1, N_VARIABLES)
    deviation = number("the standard deviation of hamming", hamming[1], 0)
    one_of("c4", c4, ("permission", "obligation"))
    one_of("bias", bias, (True, False))
    constraints = [
        Forbid("w3", at=1),  # C1
        Forbid("w1", at=4),  # C1
        AtMostOne("w2"),  # C2
        Requires("w3", "w1"),  # C3
        Follows("w4", ["w2", "w1"], always=c4 == "obligation"),  # C4
    ]
    legal = [y for y in product(LABELS, repeat=N_VARIABLES) if all(c(y) for c in constraints)]
    table = np.array([[LABELS.index(label) for label in y] for y in legal])

    rng = np.random.default_rng(random_state)
    hidden = rng.uniform(-1, 1, (N_VARIABLES, N_FEATURES + 1, len(LABELS)))
    targets = np.zeros(n, np.int64)
    n_global = round(kappa * n)
    targets[:n_global] = np.rint(rng.normal(mean, deviation, n_global)).clip(1, N_VARIABLES)
    rng.shuffle(targets)
    features, choice = _sample(rng, hidden, table, targets)

    width = N_FEATURES + 1 if bias else N_FEATURES
    blocks = sparse.csr_array(features.reshape(n * N_VARIABLES, -1)[:, :width], dtype=np.float64)
    position = np.repeat(np.arange(n * N_VARIABLES) % N_VARIABLES, np.diff(blocks.indptr))
    columns = (blocks.indices + position * width).astype(np.int32)
    X = []
    for i in range(n):
        starts = blocks.indptr[i * N_VARIABLES : (i + 1) * N_VARIABLES + 1]
        span = slice(starts[0], starts[-1])
        parts = blocks.data[span], columns[span], starts - starts[0]
        X.append(sparse.csr_array(parts, shape=(N_VARIABLES, N_VARIABLES * width)))
    structure = Labeling(LABELS, constraints=constraints)
    return Synthetic(X, [list(legal[c]) for c in choice], structure, targets)


def _sample(
    rng: np.random.Generator, hidden: Floats, table: Ints, targets: Ints
) -> tuple[Flags, Ints]:
    """The Hamming filter: draw until each instance has its target number of changed labels."""
    wanted = np.bincount(targets, minlength=N_VARIABLES + 1)
    slots, found = np.zeros((len(wanted), len(targets)), np.int64), np.zeros_like(wanted)
    for error, count in enumerate(wanted):  # the instances that are to have this Hamming error
        slots[error, :count] = np.flatnonzero(targets == error)
    features = np.zeros((len(targets), N_VARIABLES, N_FEATURES + 1), dtype=bool)
    choice, draws = np.empty(len(targets), np.int64), 0
    while (found < wanted).any():
        decks = np.tile(np.arange(N_FEATURES), (N_VARIABLES, 1))
        _draw(rng, hidden, table, decks, slots, wanted, found, features, choice)
        draws += TRIAL_DRAWS
        # Three more than were seen bounds a rare event's rate from above.
        needed = wanted * draws / (found + 3)
        if (found < wanted).any() and needed.max() > MOST_DRAWS:
            h = needed.argmax()
            raise ValueError(
                f"kappa and hamming are out of reach: they need {wanted[h]} instances with Hamming "
                f"error {h}, and {draws} draws gave {found[h]}. Lower n, kappa or hamming, or "
                "try another random_state"
            )
    return features, choice


@kernel
def _draw(
    rng: np.random.Generator,
    hidden: Floats,
    table: Ints,
    decks: Ints,
    slots: Ints,
    wanted: Ints,
    found: Ints,
    features: Flags,
    choice: Ints,
) -> None:
    """The generator of §5.1. It fills the instances' `features` and `choice` of labelling."""
    missing = 0
    for h in range(len(wanted)):
        missing += wanted[h] - found[h]
    n_on, scores = np.empty(N_VARIABLES, np.int64), np.empty((N_VARIABLES, 4))
    for _ in range(TRIAL_DRAWS):
        # Turn on N(20, 5) features of each variable, and score its four labels by w · x + b.
        for t in range(N_VARIABLES):
            n_on[t] = min(max(round(rng.normal(20.0, 5.0)), 1), N_FEATURES)
            for k in range(4):
                scores[t, k] = hidden[t, N_FEATURES, k]
            for j in range(n_on[t]):  # the first steps of a shuffle choose the features
                other = j + int(rng.random() * (N_FEATURES - j))
                decks[t, j], decks[t, other] = decks[t, other], decks[t, j]
                for k in range(4):
                    scores[t, k] += hidden[t, decks[t, j], k]
        # Find the best legal labelling, and count the labels in which it overrules a classifier.
        best, top, changed = 0, -np.inf, 0
        for row in range(len(table)):
            total = 0.0
            for t in range(N_VARIABLES):
                total += scores[t, table[row, t]]
            if total > top:
                best, top = row, total
        for t in range(N_VARIABLES):
            changed += scores[t].argmax() != table[best, t]
        # Keep the instance if one with that Hamming error is still wanted.
        if found[changed] < wanted[changed]:
            i = slots[changed, found[changed]]
            choice[i] = best
            for t in range(N_VARIABLES):
                features[i, t, N_FEATURES] = True
                for j in range(n_on[t]):
                    features[i, t, decks[t, j]] = True
            found[changed] += 1
            if (missing := missing - 1) == 0:
                return
