import numpy as np
import pandas as pd
import pytest

import alcore as al
from alcore.data.spans import spans
from alcore.simulation import plan
from alcore.study import Reading, Study

TOKENS = [["Ann", "Lee", "left", "Pune", f"in{i}"] for i in range(100)]
IOB2 = [["B-PER", "I-PER", "O", "B-LOC", "O"]] * 100


@pytest.fixture(scope="module")
def data():
    return al.make_synthetic(200, kappa=0.3)


def told(model, X, y, **options):
    """The labels that the expert would give."""
    ((split, _),) = plan(model, X, y, test=(X, y), **options)
    assert split.test_labels == y
    assert model.structure.name(split.test.gold, split.test.batch.offsets) == y
    return model.structure.name(split.pool.gold, split.pool.batch.offsets)


@pytest.mark.parametrize("unit", ["instance", "variable"])
def test_that_share_of_the_labels_is_another_that_the_rules_allow(data, unit):
    y = [[None, *row[1:]] for row in data.y]
    given = np.array(told(al.Perceptron(data.structure), data.X, y, unit=unit, noise=0.25))
    assert (given != np.array(y)).sum() == 200
    assert set(given[:, 0]) == {None}
    assert "w3" not in given[:, 1]
    assert "w1" not in given[:, 4]


def test_a_wrong_label_is_one_that_the_instance_allows():
    X = [al.Instance(np.eye(2), allowed=[["a", "b"], ["c"]])] * 10
    model = al.Perceptron(al.Labeling(["a", "b", "c"]))
    assert told(model, X, [["a", "c"]] * 10, noise=1) == [["b", "c"]] * 10


@pytest.mark.parametrize("unit", ["span", "instance", "variable"])
def test_a_span_is_wrong_as_a_whole(unit):
    given = told(al.Tagger(["PER", "LOC"]), TOKENS, IOB2, unit=unit, noise=0.5)
    assert {tuple(row[:2]) for row in given} == {("B-PER", "I-PER"), ("B-LOC", "I-LOC"), ("O", "O")}
    assert {row[2] for row in given} == {"O", "B-PER", "B-LOC"}
    assert (np.array(given) != np.array(IOB2))[:, 1:].sum() == 200


def test_a_field_is_wrong_as_a_whole():
    model = al.Tagger(["who", "what", "where"], fields=True)
    given = told(
        model, TOKENS, [["who", "who", "what", "what", "what"]] * 100, unit="span", noise=1
    )
    assert all(a == b != "who" and c == d == e != "what" for a, b, c, d, e in given)
    assert max(len(spans(row)) for row in given) == 2


def test_all_queries_of_a_fold_hear_the_same_mistakes_and_the_seed_fixes_them(data):
    def heard(seed):
        options = {"queries": ["random", "global"], "cv": 2, "noise": 0.1, "random_state": seed}
        runs = plan(al.Perceptron(data.structure), data.X, data.y, **options)
        return [split.pool.gold.tolist() for split, _ in runs]

    assert heard(0)[:2] == heard(0)[2:] != heard(1)[:2]


@pytest.mark.filterwarnings("error")
def test_noise_costs_accuracy_and_none_changes_nothing(data):
    def run(**noise):
        options = {"schedule": [50, "all"], "cv": 2, "progress": False}
        return al.simulate(al.Perceptron(data.structure), data.X, data.y, **options, **noise)

    pd.testing.assert_frame_equal(run(noise=0), run(), check_exact=True)
    assert run(noise=0.5)["accuracy"].max() < run()["accuracy"].min()
    assert run(noise=0.5)["n_relaxed"].max() > 0


def test_the_cache_tells_amounts_of_noise_apart():
    study = Study({"In": [""]})
    experiment = "kappa=0", [0], (60, 60), Reading().learner
    first, second, again = (
        study.repeat(*experiment, schedule=lambda size: [size], unit="instance", noise=noise)
        for noise in (0, 0.5, 0)
    )
    assert second["accuracy"].item() < first["accuracy"].item() == again["accuracy"].item()


def test_noise_that_leaves_no_tree_is_refused(tmp_path):
    (tmp_path / "a.mrg").write_text("(S (NP (DT A) (NN gull)) (VP (VBD ate) (NP (NN fish))))\n" * 9)
    trees = al.read_trees(tmp_path / "a.mrg")
    X = [al.span_features(tokens) for tokens in trees.tokens]
    with pytest.raises(ValueError, match="noise does not suit a Tree"):
        told(al.Perceptron(al.Tree(trees.labels)), X, trees.y, noise=0.5)


@pytest.mark.parametrize("noise", [-0.1, 10, "0.1", float("nan"), True])
def test_noise_is_a_share(data, noise):
    with pytest.raises(ValueError, match="noise must be"):
        plan(al.Perceptron(data.structure), data.X, data.y, noise=noise)


@pytest.mark.parametrize("more", [[], ["B-P", "B-Q"]], ids=["IO", "IOB1"])
def test_spans_that_begin_with_i_get_every_kind_of_mistake(more):
    model = al.Perceptron(al.Chain(["O", "I-P", "I-Q", *more]))
    given = told(model, [[{"a": 1}] * 2] * 40, [["O", "I-P"]] * 40, unit="span", noise=1)
    assert {row[0][-1] for row in given} == {"P", "Q"}
    assert {row[1][-1] for row in given} == {"O", "Q"}
