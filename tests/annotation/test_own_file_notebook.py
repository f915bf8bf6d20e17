"""The first part of notebook 30, run as by a reader who has set `path`."""

from itertools import takewhile
from pathlib import Path

import nbformat
import pytest

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "30_label_your_data.ipynb"
TEXT = "".join(f"Ada King left Oslo on day {n}. Bo came back on day {n}.\n" for n in range(8))


def run(**settings):
    cells = takewhile(lambda x: "## Which query" not in x.source, nbformat.read(NOTEBOOK, 4).cells)
    parameters, *others = (cell.source for cell in cells if cell.cell_type == "code")
    exec(parameters, names := {"In": [parameters]})
    names |= settings
    for source in others:
        exec(source, names)
    return names["learner"]


def test_it_keeps_the_readers_answers_and_file_and_makes_none_up():
    Path("mine.txt").write_text(TEXT)
    settings = {"path": "mine.txt", "types": "WHO, WHERE", "folder": ".", "audited": 2}
    with run(**settings) as learner:
        assert not any(map(any, learner.y))
        learner.mark(0, 0, 2, "WHO")
        y = learner.y
    with run(**settings) as learner:
        assert learner.y == y
        assert len(learner.audit()) == 2
    assert Path("mine.txt").read_text() == TEXT
    assert Path("tagger.alcore").exists()


def test_it_never_puts_its_results_among_the_documents():
    Path("texts").mkdir()
    with pytest.raises(ValueError, match="choose a folder outside texts"):
        run(path="texts", folder="texts/out")
