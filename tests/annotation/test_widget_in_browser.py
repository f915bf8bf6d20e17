"""One JupyterLab and one kernel serve all these tests. Each makes a learner of its own."""

import ast
import re
from pathlib import Path

import pytest
from jupyter_lab import CHROMIUM, expect, jupyter_lab

import alcore as al

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the PATH or ALCORE_CHROMIUM")

START = f"""
import os, pathlib, sys
os.environ["NUMBA_DISABLE_JIT"] = "1"  # the pools are too small to be worth compiling for
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
import alcore as al, toy_news, toy_structures
from alcore.annotation.state.sheet import blank

def show(made, *questions, glance=0):
    global learner
    learner, widget = made, made.widget([blank(*asked) for asked in questions])
    widget.glance = glance
    return widget

def names(*texts, known=0, **options):
    tokens = [text.split() for text in texts] + toy_news.SENTENCES[:known]
    y = [None] * len(texts) + toy_news.NAMES[:known]
    return al.ActiveLearner(al.Tagger(["PER", "ORG", "LOC"]), al.read(tokens), y, **options)
"""
ADA = "Ada King lives in New York ."
MARKUP = ["<script>window.ran=1</script>", "<img/src=x/onerror=window.ran=1>", "$x$", "=1+1"]
LABELS = ["author", "date", "<b>x</b>"]
CELLS = "return panel.model.sharedModel.cells.map((cell) => [cell.cell_type, cell.source])"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def lab(folder):
    with jupyter_lab(folder, [START, "", ""]) as lab:
        lab.run(0)
        errors = []
        lab.page.on("pageerror", lambda error: errors.append(error.stack))
        yield lab
        assert [stack for stack in errors if "blob:" in stack] == []


def show(lab, code):
    lab.run(1, code)
    lab.focus()


def saved(lab):
    return ast.literal_eval(lab.run(2, "print(learner.y)"))


def test_a_sentence_is_marked_and_its_history_changed_by_keyboard_alone(lab):
    lab.run(1, f"show(names({ADA!r}, 'Bo sings', unit='instance'), (0, [0]))")
    expect(lab.part("verdict")).to_contain_text("No suggestion yet")
    assert not re.search("[BI]-|PER\\?", lab.widget.inner_text())
    lab.notebook("panel.content.widgets[1].editor.focus()")
    lab.move("Escape")
    with lab.reply():
        for _ in range(20):
            if not lab.widget.evaluate("root => root === document.activeElement"):
                lab.move("Tab")
    lab.move("Shift+ArrowRight")
    lab.press("l")
    lab.move("ArrowDown")
    expect(lab.part("spoken")).to_have_text("Selected: New York. no label.")
    lab.press("Shift+L")  # Shift may still be down
    expect(lab.widget.get_by_role("option", name="York: LOC, given")).to_be_visible()
    lab.press("Enter")
    lab.move("/", *"king")
    expect(lab.part("rows").get_by_role("button")).to_have_count(2)
    lab.move("ArrowDown", "ArrowDown")
    lab.press("Enter", "p", "Enter")
    expect(lab.part("prompt")).to_contain_text("Instance 1")
    lab.move("Home", "Shift+End")
    lab.press("o")
    assert lab.widget.inner_text().count("Nothing is left to ask") == 2  # once for a screen reader
    expect(lab.part("status")).not_to_contain_text("Advice")
    assert saved(lab) == [["B-PER", "I-PER", "O", "O", "B-LOC", "I-LOC", "O"], ["O", "O"]]


def test_the_mouse_alone_will_do_and_the_buttons_stay_put(lab):
    show(lab, f"show(names({ADA!r}, 'very ' * 60 + 'long'), (0, [1, 4]), (1, [60]))")
    boxes = "nodes => nodes.map((node) => JSON.stringify(node.getBoundingClientRect()))"
    buttons = lab.widget.locator("button")
    before = buttons.evaluate_all(boxes)
    lab.drag("King", "Ada")
    lab.click("PER")
    lab.drag("New", "York")
    for name in ["ORG", "Undo", "LOC"]:
        lab.click(name)
        assert buttons.evaluate_all(boxes) == before
    lab.click("no entity")
    y = saved(lab)
    assert (y[0], y[1][60]) == (["B-PER", "I-PER", None, None, "B-LOC", "I-LOC", None], "O")


def test_no_input_answers_a_question_that_was_not_seen(lab):
    show(lab, "show(names('Bo', 'Finn', 'Ines'), (0, [0]), (1, [0]), (2, [0]), glance=400)")
    lab.page.wait_for_timeout(400)
    # The page presses both, so that a slow machine cannot stretch the time between them.
    lab.widget.evaluate("""root => {
      const press = () => new KeyboardEvent("keydown", {key: "p", code: "KeyP"});
      const [first, second] = [press(), press()];
      Object.defineProperty(second, "timeStamp", {value: first.timeStamp + 250});
      root.dispatchEvent(first);
      setTimeout(() => root.dispatchEvent(second), 250);
    }""")
    expect(lab.part("message")).to_contain_text("before you could see")
    lab.page.wait_for_timeout(400)
    lab.widget.get_by_role("button", name="LOC").dblclick(delay=75)
    expect(lab.part("prompt")).to_contain_text("Ines")
    assert saved(lab) == [["B-PER"], ["B-LOC"], [None]]


def test_enter_saves_what_it_says_wherever_the_selection_is(lab):
    show(lab, f"show(names({ADA!r}, known=6), (0, [5]))")
    said = lab.part("verdict").inner_text()
    lab.move("Home", "ArrowRight")
    assert lab.part("verdict").inner_text() == said
    assert said.startswith("Enter saves “New York” as LOC")
    lab.press("Enter")
    assert saved(lab)[0] == [None, None, None, None, "B-LOC", "I-LOC", None]


def test_a_review_and_an_audit_are_a_click_away(lab):
    show(lab, f"made = names({ADA!r}, 'Bo', known=6)\nmade.mark(0, 4, 6, 'PER')\nshow(made)")
    expect(lab.part("measure")).to_contain_text("No measure yet")
    lab.click("Review")
    expect(lab.part("verdict")).to_have_text("Enter keeps “New York” as PER")
    lab.click("Agree with the model")
    lab.click("Audit")
    lab.click("PER")
    expect(lab.part("measure")).to_contain_text("on 1 audited instance")
    assert saved(lab)[:2] == [[None, None, None, None, "B-LOC", "I-LOC", None], ["B-PER"]]


def test_hebrew_runs_from_right_to_left_and_keys_work_in_any_layout(lab):
    show(lab, "show(names('דוד כהן גר ב New York היום', unit='instance'))")
    x = {word: lab.word(word).bounding_box()["x"] for word in ["דוד", "כהן", "York", "New", "היום"]}
    assert list(x) == sorted(x, key=x.get, reverse=True)

    def press(key, code):
        with lab.reply():
            lab.widget.dispatch_event("keydown", {"key": key, "code": code})

    lab.move("Shift+ArrowLeft")
    press("з", "KeyP")  # Russian
    lab.move("ArrowLeft")
    press("O", "KeyO")  # Caps Lock
    lab.move("ArrowDown")
    press("é", "Digit2")  # French
    assert saved(lab) == [["B-PER", "I-PER", "O", None, "B-ORG", "I-ORG", None]]


@pytest.mark.parametrize(
    ("name", "variable", "question", "beside", "answer", "label"),
    [
        ("roles", 3, "“warm bread” for the predicate “sell”", "The baker", "A1", "A1"),
        ("phrases", 19, "Is “at dawn” a phrase", "ferry", "PP", "PP"),
        ("links", 1, "translates “white”", "sleeps", "blanco", 2),
        ("documents", 2, "document 3 of 3", "how to bake bread", "relevant", 1),
    ],
)
def test_each_structure_has_its_view(lab, name, variable, question, beside, answer, label):
    made = f"model, X, text = toy_structures.{name}(pathlib.Path())"
    show(lab, f"{made}\nshow(al.ActiveLearner(model, X, text=text), (0, [{variable}]))")
    expect(lab.part("prompt")).to_contain_text(question)
    expect(lab.part("stage")).to_contain_text(beside)
    lab.click(answer)
    assert saved(lab)[0][variable] == label


def test_a_question_without_text_says_so(lab):
    show(lab, "show(al.ActiveLearner(al.Perceptron(al.Chain([0, 1])), [[{'a': 1}, {'b': 1}]]))")
    expect(lab.part("message")).to_contain_text("This question has no text")


def test_text_stays_text_and_a_restart_loses_nothing(lab, folder):
    (folder / "pool.txt").write_text("".join(f"{' '.join(MARKUP)} w{i}\n" for i in range(6)))
    model = f"al.Perceptron(al.Chain({LABELS}, constraints=[al.AtMostOne('date')]))"
    learner = f"al.ActiveLearner({model}, al.read('pool.txt'), unit='instance', path='log.jsonl')"
    show(lab, f"show({learner}, (0, [0]), (1, [0]))")
    cells = lab.notebook(CELLS)
    expect(lab.widget.get_by_role("option")).to_contain_text(MARKUP)
    expect(lab.part("labels").locator("bdi")).to_have_text(LABELS)

    # To JupyterLab, a adds a cell, d d deletes one, 2 makes a heading and m Markdown.
    lab.move("m")
    lab.press("a", "d")
    expect(lab.widget.locator("button.barred bdi")).to_have_text(["date"])
    lab.press("d")
    expect(lab.part("message")).to_contain_text(MARKUP[1][:20])
    expect(lab.widget.locator(".fault")).to_have_text([MARKUP[1]])
    lab.press("!", "a", "Backspace")
    lab.move("2", "2")  # the second waits for the reply to the first
    expect(lab.part("prompt")).to_contain_text("Instance 1")
    lab.press(".")
    lab.move("/")
    expect(lab.part("rows")).to_contain_text(MARKUP[0])
    lab.move("Escape")
    expect(lab.part("status")).to_contain_text("5 given, 0 inferred, 5 skipped of 30")
    assert lab.notebook(CELLS) == cells
    assert lab.page.evaluate("window.ran") is None
    assert lab.widget.locator("script, img, mjx-container, bdi b").count() == 0

    lab.restart()
    lab.part("status").click()
    lab.move("a")
    expect(lab.part("message")).to_contain_text("Not saved yet")
    lab.run(0)
    lab.run(1)
    lab.run(1)  # a second learner in one kernel takes the log over
    expect(lab.part("status")).to_contain_text("5 given, 0 inferred, 5 skipped of 30")
    lab.run(2, "learner.export('out.csv', predict=False)")
    assert al.read(folder / "out.csv").y[0] == ["author", "date", "date", "<b>x</b>", "<b>x</b>"]

    # Escape gives the keys back to JupyterLab.
    lab.focus()
    lab.move("Escape", "b")
    lab.page.wait_for_function("jupyterapp.shell.currentWidget.model.cells.length === 4")
