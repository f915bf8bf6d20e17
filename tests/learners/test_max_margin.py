"""MaxMargin against a generic solver that is given every constraint."""

from functools import cache
from itertools import permutations, product

import numpy as np
import pytest
from contract import all_cases
from scipy.optimize import LinearConstraint, minimize
from sklearn.exceptions import ConvergenceWarning

import alcore as al
from alcore.base.encoding import Encoder
from alcore.base.problem import Problem
from alcore.learners.max_margin import losses
from alcore.learners.max_margin.examples import Examples

CASES = {case.name: case for case in all_cases()}
LOSSES = ["margin", "slack", "approx_slack", "poslearn"]
COUNTED = [
    "labeling-free",
    "chain",
    "chain-bio",
    "labeling",
    "segments-short-spans",
    "tree",
    "tree-one-type",
]


@cache
def enumerated(name, seed=0, hidden=0.0):
    """A small noisy data set, and for each instance its legal outputs with their features."""
    case, rng = CASES[name], np.random.default_rng(seed)
    labels, K = case.structure.labels, len(case.structure.labels)
    X = [
        case.instance(rng.normal(size=(n, 2)), rng) for n in [*case.small[1:4], case.small[:4][-1]]
    ]
    n_joint = Problem(case.structure, Encoder(False).encode(X)).n_joint
    y, tables = [], []
    for x in X:
        allowed, features = (
            getattr(x, "allowed", None) or [None] * len(x),
            getattr(x, "features", x),
        )
        outputs = [
            list(output)
            for output in product(*(a or labels for a in allowed))
            if case.legal(x, list(output))
        ]
        f = [
            [*(features.T @ np.eye(K)[[labels.index(k) for k in output]]).ravel()]
            + [case.joint(x, output, unit) for unit in np.eye(n_joint)]
            for output in outputs
        ]
        truth = outputs[rng.integers(len(outputs))]
        y.append([k if t == 0 or rng.random() >= hidden else None for t, k in enumerate(truth)])
        wrong = [[b is not None and a != b for a, b in zip(o, y[-1], strict=True)] for o in outputs]
        tables.append((np.array(f), np.array(wrong)))
    return X, y, tables


def blocks(tables, loss, w):
    """For each slack, the rows a and the bounds b of all its constraints w·a ≥ b − ξ."""
    for f, wrong in tables:
        errors = wrong.sum(axis=1)
        delta = max(f[errors == 0], key=lambda row: row @ w) - f
        if loss == "poslearn":
            yield from ((delta[at], np.ones(at.sum())) for at in wrong.T)
        else:
            yield delta * (1 if loss == "margin" else errors[:, None]), errors


def total_loss(tables, loss, w):
    return sum((b - a @ w).max(initial=0) for a, b in blocks(tables, loss, w))


def optimum(tables, loss, C):
    return solved(list(blocks(tables, loss, np.zeros(tables[0][0].shape[1]))), C)


def solved(listed, C):
    """The least ½‖w‖² + C Σ ξ, given the rows and bounds of each slack."""
    d = listed[0][0].shape[1]
    slacks = np.repeat(np.eye(len(listed)), [len(b) for _, b in listed], axis=0)
    rows, b = (np.concatenate(column) for column in zip(*listed, strict=True))
    found = minimize(
        lambda v: (v[:d] @ v[:d] / 2 + C * v[d:].sum(), np.append(v[:d], [C] * len(listed))),
        np.append(np.zeros(d), [b.max()] * len(listed)),
        jac=True,
        method="SLSQP",
        bounds=[(None, None)] * d + [(0, None)] * len(listed),
        constraints=LinearConstraint(np.hstack([rows, slacks]), b),
        options={"ftol": 1e-10, "maxiter": 500},
    )
    return found.fun


def flat(model):
    return np.append(model.weights_, model.joint_)


EXACT = [(name, "slack") for name in COUNTED] + [
    (name, loss)
    for name, case in CASES.items()
    for loss in ("margin", "poslearn")
    if case.structure.exact and not getattr(case.structure, "own_loss", False)
]


@pytest.mark.parametrize(("name", "loss"), EXACT)
def test_each_exact_loss_reaches_the_optimum_of_a_generic_solver(name, loss):
    X, y, tables = enumerated(name)
    model = al.MaxMargin(CASES[name].structure, loss=loss, C=0.7, tol=1e-5, max_iter=2000).fit(X, y)
    w, best = flat(model), optimum(tables, loss, 0.7)
    assert w @ w / 2 + 0.7 * total_loss(tables, loss, w) == pytest.approx(best, rel=1e-4)
    history = model.history_
    assert (history["dual"] <= best + 1e-6).all()
    assert (history["primal"] >= best - 1e-6).all()
    assert (history["dual"].diff()[1:] >= -1e-9).all()
    assert len(history) == model.n_iter_


def every_order(x, y):
    """δf and the pairwise loss of each order of a query's documents."""
    pairs = [(i, j) for i, j in permutations(range(len(y)), 2) if (y[i], y[j]) == (1, 0)]
    wrong = {tuple(at[i] > at[j] for i, j in pairs) for at in permutations(range(len(y)))}
    shares = np.array(sorted(wrong)) / len(pairs)
    return 2 * shares @ [x[i] - x[j] for i, j in pairs], shares.sum(axis=1)


@pytest.mark.parametrize("C", [0.1, 5])
def test_a_ranking_reaches_the_optimum_of_a_generic_solver(C):
    rng = np.random.default_rng(0)
    paired, unpaired = [[1, 0], [0, 1, 1, 0], [0, None, 1, 0], [1, 0, 0, 0, 1]], [[0, 0], [1], []]
    y = paired + unpaired
    X = [rng.normal(size=(len(labels), 3)) for labels in y]
    listed = [*map(every_order, X, paired)]
    model = al.MaxMargin(al.Ranking(), C=C, tol=1e-6, max_iter=2000).fit(X, y)
    w, best = model.weights_ @ [-1, 1], solved(listed, C)
    assert w @ w / 2 + C * sum((b - a @ w).max() for a, b in listed) == pytest.approx(best, 1e-4)
    assert model.history_[["primal", "dual"]].iloc[-1].tolist() == pytest.approx([best] * 2, 1e-4)


def weighed(name, seed, hidden):
    """Examples under random weights, with those weights in the order of `enumerated`."""
    X, y, tables = enumerated(name, seed, hidden)
    structure, batch = CASES[name].structure, Encoder(False).encode(X)
    problem = Problem(structure, batch)
    problem.reveal(np.arange(batch.n_variables), structure.values(y, batch.lengths))
    examples = Examples(problem)
    examples.weigh(w := np.random.default_rng(seed).normal(size=examples.size) / 3)
    local, joint = examples.split(w)
    return examples, tables, np.append(examples.basis @ local, joint)


@pytest.mark.parametrize("name", COUNTED)
@pytest.mark.parametrize("hidden", [0.0, 0.4])
@pytest.mark.parametrize("loss", ["margin", "slack", "poslearn"])
def test_losses_match_enumeration(name, hidden, loss):
    for seed in range(4):
        examples, tables, w = weighed(name, seed, hidden)
        found, _ = losses.LOSSES[loss](examples, np.zeros(len(examples.known)))
        assert found.sum() == pytest.approx(total_loss(tables, loss, w))


@pytest.mark.parametrize("name", COUNTED)
@pytest.mark.parametrize("xi", [0.0, 0.3, 2.0])
def test_approx_slack_does_as_well_as_the_best_multiplier_on_a_fine_grid(name, xi):
    for seed in range(4):
        examples, tables, w = weighed(name, seed, 0.0)
        found, _ = losses.approx_slack(examples, np.full(len(examples.known), xi))
        for first, (a, errors) in zip(
            examples.batch.offsets, blocks(tables, "margin", w), strict=False
        ):
            s, errors = -(a @ w)[errors > 0], errors[errors > 0]
            if len(s):
                grid = np.linspace(xi / errors.max() ** 2, xi, 2000)[:, None]
                lines = s + grid * errors - 2 * np.sqrt(xi * grid)
                at_minimum = lines[lines.max(axis=1).argmin()].argmax()
                exact = np.maximum(errors * (1 + s), 0)
                assert exact[at_minimum] - 1e-9 <= found[first] <= exact.max() + 1e-9


def counter_example():
    """The lecture's three wrong outputs, with 1, 2 and 3 errors, as the only legal ones."""
    structure = al.Labeling([0, 1], constraints=[al.Rule(lambda y: y == sorted(y, reverse=True))])
    problem = Problem(structure, Encoder(False).encode([np.eye(3)]))
    problem.reveal(np.arange(3), np.zeros(3, int))
    examples = Examples(problem)
    examples.weigh(np.column_stack([np.zeros(3), np.diff([0, -1 / 2, -13 / 18, -5 / 6])]).ravel())
    return examples


def test_approx_slack_misses_the_violation_of_the_lectures_counter_example():
    examples, xi = counter_example(), np.full(3, 19 / 36)
    (exact, found), (missed, _) = (
        losses.exact_slack(examples, xi),
        losses.approx_slack(examples, xi),
    )
    assert (found.errors[0], found.lead[0] - xi[0] / 2) == pytest.approx((2, -71 / 72))
    assert missed[0] == pytest.approx(1 / 2)
    assert missed[0] < xi[0] < exact[0]
    for scale in np.linspace(0, 1, 100):
        assert examples.augmented(examples.all, scale, exclude=True).errors[0] != 2


@pytest.mark.parametrize("loss", LOSSES)
def test_a_shared_slack_gives_up_on_a_variable_that_poslearn_learns(loss):
    # No feature tells the second variable's label, which costs a slack of 1. One error at a time is
    # legal, so under a shared slack that also pays for the first variable.
    structure = al.Labeling(["right", "wrong"], constraints=[al.AtMostOne("wrong")])
    model = al.MaxMargin(structure, loss=loss, C=10, tol=1e-6).fit([[[1], [0]]], [["right"] * 2])
    assert model.weights_[0] @ [1, -1] == pytest.approx(float(loss == "poslearn"), abs=1e-2)


@cache
def synthetic():
    return al.make_synthetic(400, kappa=0.3)


@pytest.mark.parametrize("loss", LOSSES)
def test_it_learns_from_partial_labels_in_the_active_loop(loss):
    data = synthetic()
    curves = al.simulate(
        al.MaxMargin(data.structure, loss=loss, warm_start=True),
        data.X[:200],
        data.y[:200],
        test=(data.X[200:], data.y[200:]),
        queries="max_marginal",
        unit="variable",
        schedule=[20, 200, 600],
        progress=False,
    )
    assert (curves["accuracy"].diff()[1:] > 0.05).all()


@pytest.mark.parametrize("name", ["chain", "segments-short-spans"])
@pytest.mark.parametrize("loss", ["margin", "slack", "poslearn"])
def test_a_warm_start_reaches_the_same_optimum_after_changes(name, loss):
    X, y, tables = enumerated(name)
    model = al.MaxMargin(CASES[name].structure, loss=loss, C=2, tol=1e-5, warm_start=True)
    other = enumerated(name, seed=1)
    model.set_params(max_iter=2000).fit([other[0][3], *X[1:3]], [other[1][3], *y[1:3]])
    model.set_params(C=0.7).fit(X, y)
    assert model.history_["constraints"].iloc[0] > 0
    assert model.history_["primal"].iloc[-1] == pytest.approx(optimum(tables, loss, 0.7), rel=1e-4)
    assert model.fit(X, y).n_iter_ == 1


def test_it_warns_when_it_has_not_converged_and_shows_progress(capsys):
    data = synthetic()
    with pytest.warns(ConvergenceWarning, match="max_iter=2 with a duality gap"):
        al.MaxMargin(data.structure, max_iter=2, progress=True).fit(data.X, data.y)
    assert "gap=" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "hinge"}, "unknown loss 'hinge'"),
        ({"C": 0}, "C must be above 0"),
        ({"tol": -1}, "tol must be"),
        ({"loss": "slack"}, "count errors.*use 'approx_slack'"),
    ],
)
def test_bad_options_and_unsupported_pairings_are_refused(options, message):
    X, y, _ = enumerated("chain-once")
    with pytest.raises(ValueError, match=message):
        al.MaxMargin(CASES["chain-once"].structure, **options).fit(X, y)


def test_a_warm_start_forgets_the_constraints_of_another_rule():
    def structure(check):
        return al.Labeling(list("ab"), constraints=[al.Rule(check)])

    X, y = [np.eye(2)], [["a", "b"]]
    model = al.MaxMargin(structure(lambda labels: True), C=10, warm_start=True).fit(X, y)
    assert model.weights_.any()
    model.set_params(structure=structure(lambda labels: labels == ["a", "b"])).fit(X, y)
    assert not model.weights_.any()
