import gc

import pytest

import alcore as al


@pytest.mark.parametrize("reader", [al.read, al.read_conll])
def test_a_warning_names_the_callers_line_and_the_collector_runs_again(reader, tmp_path):
    path = tmp_path / "names.conll"
    path.write_text("Zoe\tB-PER\n \tO\nran\tO\n")
    with pytest.warns(UserWarning, match="blank") as caught:
        reader(path)
    assert caught[0].filename == __file__
    with pytest.raises(FileNotFoundError):
        reader(tmp_path / "absent.conll")
    assert gc.isenabled()


def test_the_collector_runs_while_the_users_code_does(tmp_path):
    states = []

    def watched(values):
        for value in values:
            states.append(gc.isenabled())
            yield value

    path = tmp_path / "notes.txt"
    path.write_text("Zoe ran\n")
    al.read(path, tokenizer=lambda text: list(watched(text.split())))
    al.read(watched(["Zoe ran"]))
    al.ActiveLearner(al.Perceptron(al.Labeling(list("ab"))), watched([[[1.0]]]), watched([["a"]]))
    assert states == [True] * 5
