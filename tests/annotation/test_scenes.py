import pytest
import toy_structures as toys

import alcore as al
from alcore.annotation.pool.data import Data


def text_of(model, X, text):
    data = Data.of(X, None, text, model)
    return data.text, data.scenes


def test_arguments_come_with_their_sentence_and_predicate(tmp_path):
    model, X, data = toys.roles(tmp_path)
    text, scenes = text_of(model, X, data)
    scene = scenes[0]
    assert text.tokens[0][1:] == ["to sell warm bread today", "The baker", "warm bread", "today"]
    assert [scene["words"][t] for t in scene["verbs"]] == ["wanted"] * 2 + ["sell"] * 3
    assert (text, scenes) == text_of(model, X, data.text[:1])


def test_a_tree_takes_its_sentence_or_a_string_for_each_span(tmp_path):
    model, X, trees = toys.phrases(tmp_path)
    text, scenes = text_of(model, X, trees)
    assert dict(zip(text.tokens[1], trees.y[1], strict=True))["followed it"] == "VP"
    assert scenes[1]["words"] == ["Gulls", "followed", "it"]
    assert text_of(model, X, text.tokens)[1][1] is None


def test_the_best_documents_keep_their_texts(tmp_path):
    model, _, found = toys.documents(tmp_path)
    text, scenes = text_of(model, found.top(2).X, found.top(2))
    assert text.tokens == [["7/a", "7/c"]]
    assert scenes[0]["documents"] == found.document_texts[0][::2]


def test_links_are_tied_to_both_sentences_also_in_added_data(tmp_path):
    model, X, pairs = toys.links(tmp_path)
    with al.ActiveLearner(model, X[:1], text=pairs[:1], path=tmp_path / "log") as learner:
        learner.add_data(X[1:], text=pairs[1:])
        learner.correct(0, 0, 0)
        learner.correct(1, 1, 1)
        assert learner._session.data.scenes[1]["target"] == ["buenas", "noches"]
        learner.export(tmp_path / "out.jsonl", predict=False)
    assert al.read(tmp_path / "out.jsonl").tokens == pairs.source
    with al.ActiveLearner(model, X, text=pairs, path=tmp_path / "log") as learner:
        assert learner.y[1] == [None, 1]
    other = toys.links(tmp_path, "come")[2]
    with pytest.warns(UserWarning, match="1 of its 2 answers"):
        assert al.ActiveLearner(model, X, text=other, path=tmp_path / "log").y[0] == [None] * 4


def test_a_data_set_without_text_is_refused():
    data = al.make_synthetic(3, kappa=0.3)
    with pytest.raises(ValueError, match="has no text"):
        al.ActiveLearner(al.Perceptron(data.structure), data.X, text=data)


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("roles", {"token": "warm bread", "predicate": "sell", "first_word": 5, "end_word": 7}),
        (
            "phrases",
            {"token": "followed it", "source_sentence": "Gulls followed it", "end_word": 3},
        ),
        ("links", {"token": "night", "target_sentence": "buenas noches"}),
        ("documents", {"query": "how to bake bread", "document_text": "Ferry times in winter."}),
    ],
)
def test_an_export_says_what_each_variable_is_about(tmp_path, name, expected, suffix):
    model, X, text = toys.MAKERS[name](tmp_path)
    learner, path = al.ActiveLearner(model, X, text=text), tmp_path / f"out{suffix}"
    assert expected in learner.to_frame()[[*expected]].to_dict("records")
    learner.export(path)
    assert all(key in path.read_text() for key in expected)
    assert '"text"' not in path.read_text()
    assert al.read(path).tokens == learner._session.data.text.tokens
