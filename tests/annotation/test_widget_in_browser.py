"""One JupyterLab and one kernel serve all these tests. Each makes a learner of its own."""

import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest
from jupyter_lab import CHROMIUM, expect, jupyter_lab

import alcore as al
from alcore.data.spans import span_labels, spans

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

TAGGER = al.Tagger(["PER", "ORG", "LOC"])
QUICK = al.Perceptron(TAGGER.structure, max_iter=2)  # a tagger retrains slowly without compiling

def names(*texts, known=0, unit="instance", path=None, model=QUICK):
    texts = [*texts, *map(" ".join, toy_news.SENTENCES[:known])]
    corpus = al.read(texts, tokenizer="words", sentences=False)
    y = [None] * (len(texts) - known) + toy_news.NAMES[:known]
    path = path or f"{{len(os.listdir())}}.jsonl"
    return al.ActiveLearner(model, corpus, y, unit=unit, path=path)
"""
ADA = "Ada King lives in New York."
PARAGRAPH = " ".join(f"In week {n}, Eva Li wrote from Lima." for n in range(40))  # 400 words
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
    return lab.value("learner.y")


def place(seen):
    """The instance on the screen, and the first of its words that is shown."""
    instance, first = re.search(r"instance (\d+)(?:, words (\d+))?", seen["place"]).groups()
    return int(instance), int(first or 1) - 1


def as_shown(seen):
    return span_labels(seen["marks"], len(seen["words"]))


def test_a_sentence_is_marked_and_its_history_changed_by_keyboard_alone(lab):
    lab.run(1, """show(names("Ada O'Brien left St. Louis.", "Bo sings", model=TAGGER), (0, [0]))""")
    expect(lab.part("passage")).to_have_text("Ada O'Brien left St. Louis.")
    lab.notebook("panel.content.widgets[1].editor.focus()")
    lab.type("Escape")
    for _ in range(20):
        if not lab.widget.evaluate("root => root === document.activeElement"):
            lab.type("Tab")
    seen = lab.look()
    key, left = seen["wordKeys"], seen["words"].index("left")
    lab.press(key[0], key[left - 1], "l", key[left + 1], key[-2], "L")  # Shift may still be down
    expect(lab.part("verdict")).to_contain_text("2 entities")
    assert not any(saved(lab)[0])
    lab.press("Enter", "o")
    lab.click("Audit")
    expect(lab.part("error")).to_contain_text("corrections are not saved yet")
    lab.press("Backspace")
    lab.type("/", *"o'brien", "Enter")  # Enter comes before the list does
    expect(lab.part("place")).to_contain_text("An earlier answer")
    expect(lab.part("prompt")).to_contain_text("Selected: “Ada O'Brien”")
    lab.press("p", "Enter", ".")
    expect(lab.part("prompt")).to_have_text("Nothing is left to ask.")
    expect(lab.part("spans")).to_have_text("2 spans given: PER 1, ORG 0, LOC 1")
    assert [spans(y) for y in saved(lab)] == [
        [(0, left, "PER"), (left + 1, len(key) - 1, "LOC")],
        [],
    ]


def test_the_mouse_alone_will_do_and_the_buttons_stay_put(lab):
    show(lab, f"show(names({ADA!r}, 'very ' * 20 + 'long'), (0, [0]))")
    boxes = "nodes => nodes.map((node) => JSON.stringify(node.getBoundingClientRect()))"
    buttons = lab.widget.locator("button")
    before = buttons.evaluate_all(boxes)
    lab.drag("King", "Ada")
    lab.click("ORG")
    lab.drag("New", "York")
    lab.click("LOC")
    lab.word("King").click()
    for name in ["no entity", "Undo", "PER", "Save"]:
        lab.click(name)
        assert buttons.evaluate_all(boxes) == before
    assert saved(lab)[0] == ["B-PER", "I-PER", "O", "O", "B-LOC", "I-LOC", "O"]


def test_a_paragraph_comes_a_window_at_a_time_and_only_that_is_saved_or_skipped(lab):
    show(lab, f"show(names({PARAGRAPH!r}, known=6), (0, [0]))")
    first = lab.look()
    assert lab.part("passage").evaluate("box => box.scrollHeight === box.clientHeight")
    lab.press("Enter", ".")
    third = lab.look()
    expect(lab.part("before")).to_contain_text("week 9, Eva Li wrote from Lima.")
    lab.press("Enter")
    assert saved(lab)[0] == as_shown(first) + [None] * 50 + as_shown(third) + [None] * 250
    expect(lab.part("status")).to_contain_text("50 skipped")


def test_text_that_the_window_cuts_off_is_not_saved(lab):
    show(lab, f"show(names({PARAGRAPH!r}), (0, [0]))")
    size = lab.page.viewport_size
    try:
        lab.page.set_viewport_size({"width": 520, "height": 450})
        lab.part("verdict").evaluate("node => node.scrollIntoView({block: 'start'})")
        lab.click("Save")
        expect(lab.part("error")).to_contain_text("out of view")
        assert not any(saved(lab)[0])
        for word in lab.part("passage").get_by_role("option").all()[::49]:
            expect(word).to_be_in_viewport()
        lab.press("Enter")
        assert saved(lab)[0] == ["O"] * 50 + [None] * 350
    finally:
        lab.page.set_viewport_size(size)


def test_an_answer_waits_for_a_busy_kernel_and_other_inputs_wait_or_are_refused(lab, folder):
    show(lab, "show(names('Bo sings', 'Finn Hale sings'), (0, [0]), (1, [0]))")
    slow = "with learner._session.lock:\n  open('busy', 'w').close()\n"
    slow += "  while os.path.exists('busy'): __import__('time').sleep(0.05)"
    lab.notebook(
        f"panel.sessionContext.session.kernel.requestExecute({json.dumps({'code': slow})})"
    )
    while not (folder / "busy").exists():
        lab.page.wait_for_timeout(20)
    lab.type("p", "Enter", "l", "Shift+ArrowRight")
    expect(lab.part("waiting")).to_contain_text("Not saved yet")
    (folder / "busy").unlink()
    expect(lab.part("prompt")).to_contain_text("Selected: “Finn Hale”")
    expect(lab.part("waiting")).to_be_empty()
    expect(lab.part("error")).to_contain_text("That input was not used")
    lab.press("p", "Enter")
    assert saved(lab) == [["B-PER", "O"], ["B-PER", "I-PER", "O"]]
    lab.type("Backspace", "Backspace")
    lab.settle()
    assert not any(map(any, saved(lab)))
    assert lab.look()["marks"] == [[0, 1, "PER"]]


def test_corrections_that_a_new_widget_loses_are_told_of_once(lab):
    show(lab, f"show(names({ADA!r}))")
    lab.press("p")
    lab.run(1)
    expect(lab.part("error")).to_contain_text(f"corrections to “{ADA}” were not saved")
    lab.run(1)
    expect(lab.part("error")).to_be_empty()


def test_no_input_answers_a_question_that_was_not_seen(lab):
    show(lab, "show(names('Bo', 'Finn'), glance=10**6)")
    lab.press("Enter")
    expect(lab.part("error")).to_contain_text("before you could see")
    assert saved(lab) == [[None], [None]]


def test_where_one_span_is_asked_enter_saves_what_it_names(lab):
    show(lab, f"show(names({ADA!r}, known=6, unit='span', model=TAGGER), (0, [5]))")
    expect(lab.part("verdict")).to_have_text("Enter saves “New York” as LOC.")
    lab.press("Home", "Shift+ArrowRight")
    expect(lab.part("prompt")).to_have_text("What is “Ada King”? The question was about “New York”")
    lab.press("Enter")
    expect(lab.part("error")).to_have_text("Not saved. Choose a label.")
    lab.press("p")
    expect(lab.part("prompt")).to_have_text("What is “New York”?")
    lab.word("York").dblclick()
    expect(lab.part("verdict")).to_have_text("Enter saves “York” as LOC.")
    lab.press("Enter")
    assert saved(lab)[0] == ["B-PER", "I-PER", None, None, None, "B-LOC", None]


def test_a_type_a_search_a_review_an_audit_and_its_errors_are_within_reach(lab):
    made = f"made = names({ADA!r}, 'Bo sings', 'Finn fired a rifle.', known=6)"
    show(lab, f"{made}\nmade.mark(0, 4, 6, 'PER')\nshow(made, (1, [0]))")
    lab.press("?", *"rifle", "Enter")
    expect(lab.part("place")).to_contain_text("Search, 1 left")
    expect(lab.part("prompt")).to_contain_text("Selected: “rifle”")
    lab.drag("Finn", "a")
    lab.press("-", "+", *"GUN", "Enter")
    lab.word("rifle").click()
    lab.press("g", "Enter")
    lab.click("Audit")
    lab.press("Home", "o")
    lab.value("learner._session._trainer._lock.acquire()")  # the list is opened during retraining
    lab.press("Enter")
    lab.click("Errors")
    expect(lab.part("finder")).to_contain_text("No measure yet")
    lab.value("learner._session._trainer._lock.release()")
    expect(lab.part("measure")).to_contain_text("on 1 audited instance")
    lab.part("rows").get_by_role("button").first.click()
    expect(lab.part("prompt")).to_contain_text("Selected: “Bo”")
    lab.click("Review")
    assert place(lab.look()) == (0, 0)
    lab.click("Agree with the model")
    lab.press("Enter")
    y = saved(lab)
    assert (y[0][4:6], y[1], y[2][3]) == (["B-LOC", "I-LOC"], ["B-ORG", "O"], "B-GUN")


def test_raw_chinese_keeps_its_spacing(lab):
    text = "山田太郎住在北京。"
    show(lab, f"show(names({text!r}))")
    assert lab.part("passage").text_content() == text
    key = lab.look()["wordKeys"]
    lab.press(key[0], key[3], "p", "Enter", "/")
    lab.page.keyboard.insert_text("山田")
    expect(lab.part("rows")).to_contain_text("山田太郎")
    assert spans(saved(lab)[0]) == [(0, 4, "PER")]


def test_hebrew_runs_from_right_to_left_with_each_tag_by_its_name_in_any_layout(lab):
    show(lab, "show(names('Google פגשה Apple Tim Cook היום'))")

    def press(key, code):
        lab.widget.dispatch_event("keydown", {"key": key, "code": code})

    lab.press("ArrowLeft", "ArrowLeft")
    press("O", "KeyO")  # Caps Lock
    lab.press("ArrowLeft", "Shift+ArrowLeft")
    press("з", "KeyP")  # Russian
    words = ["היום", "Apple", "ORG", "Tim", "Cook", "PER", "פגשה", "Google"]
    x = [lab.part("passage").get_by_text(word, exact=True).bounding_box()["x"] for word in words]
    assert x == sorted(x)
    lab.press("Enter")
    assert saved(lab) == [["O", "O", "B-ORG", "B-PER", "I-PER", "O"]]


@pytest.mark.parametrize(
    ("name", "variable", "question", "beside", "answer", "label"),
    [
        ("roles", 3, "“warm bread” for “sell”", "The baker", "A1", "A1"),
        ("phrases", 19, "Is “at dawn” a phrase", "ferry", "PP", "PP"),
        ("links", 1, "translates “white”", "duerme", "blanco", 2),
        ("documents", 2, "relevant to the query", "how to bake bread", "relevant", 1),
    ],
)
def test_each_structure_has_its_view(lab, name, variable, question, beside, answer, label):
    made = f"model, X, text = toy_structures.{name}(pathlib.Path())"
    show(lab, f"{made}\nshow(al.ActiveLearner(model, X, text=text), (0, [{variable}]))")
    if name != "documents":  # a side answer comes first
        lab.press("End")
        lab.click({"roles": "AM-TMP", "phrases": "NP", "links": "duerme"}[name])
    expect(lab.part("prompt")).to_contain_text(question)
    expect(lab.part("passage")).to_contain_text(beside)
    lab.click(answer)
    y = saved(lab)[0]
    assert (y[variable], lab.value("learner.sources")[0].count("given")) == (
        label,
        1 + (name != "documents"),
    )


def test_a_phrase_takes_the_place_of_those_that_it_crosses(lab):
    made = "model, X, text = toy_structures.phrases(pathlib.Path())"
    show(lab, f"{made}\nshow(al.ActiveLearner(model, X[1:], text=text[1:], unit='instance'))")
    a, b, c = lab.look()["wordKeys"]
    lab.press(a, b, "n", b, c, "v", "Enter")
    expect(lab.part("error")).to_contain_text("the whole sentence is a phrase")
    lab.press(a, c, "s", "Enter")
    assert saved(lab) == [["-", "-", "-", "S", "VP", "-"]]


def test_a_question_without_text_says_so_and_many_labels_all_show(lab):
    show(lab, "show(al.ActiveLearner(al.Perceptron(al.Chain(range(45))), [[{'a': 1}, {'b': 1}]]))")
    expect(lab.part("place")).to_contain_text("Positions stand for the text")
    assert lab.part("labels").evaluate("box => box.scrollHeight === box.clientHeight")


KEYS = ["Enter"] * 5 + [*"pol-pol-abcdefghijk./=", "Backspace", "Backspace", "Delete", "End"]
KEYS += ["ArrowLeft", "ArrowRight", "Shift+ArrowLeft", "Shift+ArrowRight", "ArrowDown", "Space"]
BUTTONS = {"Save": "Enter", "Skip": ".", "Undo": "Backspace", "PER": "p", "no entity": "-"}
STATE = "[learner.y, [r['n'] for r in learner._session.actions() if not r['undone']]]"


def random_input(lab, rng, seen):
    """Press or click something, and return the key that stands for it."""
    words, lot = lab.part("passage").get_by_role("option"), rng.random()
    if lot < 0.1 and seen["words"]:
        words.nth(rng.randrange(len(seen["words"]))).click(modifiers=["Shift"] * (lot < 0.05))
    elif lot < 0.25 and seen["words"]:
        lab.click(name := rng.choice(list(BUTTONS)))
        return BUTTONS[name]
    elif (key := rng.choice(KEYS)) == "/":
        lab.press("/", "ArrowDown", "Enter")
        if lab.part("finder").is_visible():
            lab.press("Escape")
    else:
        lab.press(key)
        return key
    return None


def promised(seen, key, y):
    """The labels after this key, by what the screen shows and says."""
    (i, first), y = place(seen), [list(row) for row in y]
    if "the passage as shown" in seen["verdict"]:
        assert key == "Enter"
        y[i][first : first + len(seen["words"])] = as_shown(seen)
        return y
    names = {own: name for name, own in seen["keys"].items()} | {"Delete": None}
    name = re.search("” as (.*).$", seen["verdict"])[1] if key == "Enter" else names[key]
    start, end = first + seen["selected"][0], first + seen["selected"][-1] + 1
    for a, b, _ in spans(y[i]):
        if a < end and start < b:
            y[i][a:b] = [None] * (b - a)
    n = end - start
    y[i][start:end] = {None: [None] * n, "no entity": ["O"] * n}.get(name) or span_labels(
        [(0, n, name)], n
    )
    return y


@pytest.mark.parametrize("unit", ["instance", "span"])
def test_after_any_keys_and_clicks_the_log_is_what_the_screen_showed(lab, unit):
    made = f"names({PARAGRAPH[:250]!r}, {ADA!r}, 'Bo', known=3, unit={unit!r}, path={unit!r})"
    show(lab, f"show({made}, (0, [5, 6, 58]))")
    rng, seen, (y, records) = random.Random(0), lab.look(), lab.value(STATE)
    earlier, met = [], Counter()
    for _ in range(50):
        key = random_input(lab, rng, seen)
        now, (new, standing) = lab.look(), lab.value(STATE)
        if len(standing) > len(records):
            assert new == (y if key == "." else promised(seen, key, y))
            earlier.append(y)
        elif len(standing) < len(records):
            assert (key, new) == ("Backspace", earlier.pop())
        else:
            assert new == y
            is_left = now["serial"] != seen["serial"]
            assert key not in ("Enter", ".", "=", "Space") or is_left or now["error"] or now["note"]
        met[len(standing) - len(records)] += 1
        for p, name in now["given"]:
            i, first = place(now)
            assert name == (new[i][first + p][2:] or "no entity")
        expect(lab.part("spans")).to_contain_text(f"{sum(len(spans(row)) for row in new)} spans")
        seen, y, records = now, new, standing
    assert met[1] > 4
    assert met[-1]
    assert lab.value(f"{made}.y") == y


def test_text_stays_text_and_a_restart_loses_nothing(lab, folder):
    (folder / "pool.txt").write_text("".join(f"{' '.join(MARKUP)} w{i}\n" for i in range(6)))
    model = f"al.Perceptron(al.Chain({LABELS}, constraints=[al.AtMostOne('date')]))"
    learner = f"al.ActiveLearner({model}, al.read('pool.txt'), unit='instance', path='log.jsonl')"
    show(lab, f"show({learner}, (0, [0]), (1, [0]))")
    cells = lab.notebook(CELLS)
    expect(lab.part("passage").get_by_role("option")).to_contain_text(MARKUP)
    expect(lab.part("labels").locator("[data-choice] bdi")).to_have_text(LABELS)

    # To JupyterLab, a adds a cell, d d deletes one, 1 makes a heading and m Markdown.
    lab.press("m", "a", "d", "d", "Enter")
    expect(lab.part("error")).to_contain_text("Some words have no label yet")
    lab.press("1", "1", "Enter")
    expect(lab.part("error")).to_contain_text("There can be only one date")
    lab.press("!", ".", "/")
    expect(lab.part("rows")).to_contain_text(MARKUP[0])
    lab.press("Escape")
    counts = "5 labelled, 0 inferred, 5 skipped of 30"
    expect(lab.part("status")).to_contain_text(counts)
    assert lab.notebook(CELLS) == cells
    assert lab.page.evaluate("window.ran") is None
    assert lab.widget.locator("script, img, mjx-container, bdi b").count() == 0

    lab.restart()
    lab.widget.get_by_role("button", name="Review").click()
    expect(lab.part("messages")).to_contain_text("was restarted")
    lab.run(0)
    lab.run(1)
    lab.run(1)  # a second learner in one kernel takes the log over
    expect(lab.part("status")).to_contain_text(counts)
    lab.run(2, "learner.export('out.csv', predict=False)\nlearner.correct(5, 0, 'date')")
    assert al.read(folder / "out.csv").y[0] == ["author", "date", "date", "<b>x</b>", "<b>x</b>"]
    expect(lab.part("status")).to_contain_text("6 labelled")

    # Escape gives the keys back to JupyterLab.
    lab.focus()
    lab.type("Escape", "b")
    lab.page.wait_for_function("jupyterapp.shell.currentWidget.model.cells.length === 4")
