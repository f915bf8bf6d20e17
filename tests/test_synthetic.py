import numpy as np
import pytest
from oracles import PAPER_TABLE

import alcore as al
from alcore import synthetic


def changed_labels(data, seed):
    """Check the labels against the hidden classifiers, and count those that the rules changed."""
    hidden = np.random.default_rng(seed).uniform(-1, 1, (5, 101, 4))
    counts = []
    for x, labels in zip(data.X, data.y, strict=True):
        scores = x @ hidden[:, :100].reshape(500, 4) + hidden[:, 100]
        best = PAPER_TABLE[scores[np.arange(5), PAPER_TABLE].sum(axis=1).argmax()]
        assert labels == [f"w{k + 1}" for k in best]
        counts.append(np.sum(scores.argmax(axis=1) != best))
    return np.array(counts)


@pytest.mark.parametrize(("c4", "count"), [("permission", 41), ("obligation", 31)])
def test_the_constraints_leave_few_labellings(c4, count):
    structure = al.make_synthetic(1, c4=c4).structure
    assert len(structure._table(5, np.ones(5, dtype=bool))) == 5 * count


@pytest.mark.parametrize("kappa", [0, 0.3, 1])
def test_kappa_is_the_share_of_instances_that_need_the_constraints(kappa):
    counts = changed_labels(al.make_synthetic(400, kappa=kappa, random_state=1), 1)
    assert np.mean(counts > 0) == kappa


def test_hamming_errors_follow_the_normal_distribution():
    counts = changed_labels(al.make_synthetic(1000, kappa=1, hamming=(3, 1)), 0)
    assert (counts.mean(), counts.std()) == pytest.approx((3, 1), abs=0.1)
    assert set(changed_labels(al.make_synthetic(20, kappa=1, hamming=(5, 0)), 0)) == {5}


def test_each_classifier_has_its_own_block_of_about_twenty_features():
    data = al.make_synthetic(500, kappa=0.3, bias=True)
    X = np.array([x.toarray() for x in data.X]).reshape(-1, 5, 5, 101)
    own = X[:, np.arange(5), np.arange(5)]
    assert own.sum() == X.sum()
    assert own[..., 100].all()
    active = own[..., :100].sum(axis=-1)
    assert (active.mean(), active.std()) == pytest.approx((20, 5), abs=0.7)


def test_the_default_lacks_the_constant_and_nothing_else():
    with_constant, without = (al.make_synthetic(40, kappa=0.3, **b) for b in ({"bias": True}, {}))
    assert without.y == with_constant.y == al.make_synthetic(40, kappa=0.3).y
    for x, full in zip(without.X, with_constant.X, strict=True):
        assert np.array_equal(x.toarray(), np.delete(full.toarray(), np.s_[100::101], axis=1))


def test_the_seed_fixes_the_data():
    first, again, other = (al.make_synthetic(30, random_state=seed).y for seed in (0, 0, 1))
    assert first == again != other


def test_a_target_out_of_reach_is_refused_after_one_trial(monkeypatch):
    monkeypatch.setattr(synthetic, "MOST_DRAWS", 10**6)
    with pytest.raises(ValueError, match=r"out of reach.*Hamming error 5, and 500000 draws"):
        al.make_synthetic(50_000, kappa=1, hamming=(5, 0))


@pytest.mark.parametrize(
    "options",
    [
        {"kappa": 1.5},
        {"kappa": np.nan},
        {"hamming": (9, 1)},
        {"hamming": 3},
        {"n": 0},
        {"bias": "false"},
    ],
)
def test_bad_arguments_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        al.make_synthetic(**options)
