import json
import random
import shutil
import warnings
from pathlib import Path

import pytest
from toy_citations import model
from toy_news import IOB2, NAMES, SENTENCES, news

import alcore as al

FIXTURES = Path(__file__).parents[1] / "fixtures"
TEXTS = ["Zoë, on tres 1999", "Bo, deep nets 2001", "Abe, the on the 2003", "Dey, tall trees 2005"]
ANSWERS = {
    (0, 2): "title",
    (0, 3): "year",
    (1, 0): "author",
    (1, 3): "year",
    (2, 3): "title",
    (3, 1): "title",
}


@pytest.fixture(params=["with hashes", "without"])
def path(request, tmp_path):
    path = tmp_path / "answers.jsonl"
    with opened(TEXTS, path) as learner:
        for place, label in ANSWERS.items():
            learner.correct(*place, label)
        learner.correct(3, 0, "year")
        learner.undo()
        learner.add_label("editor")
    if request.param == "without":
        drop_hashes(path)
    return path


def drop_hashes(path, *others):
    records = [json.loads(line) for line in path.read_bytes().splitlines()]
    kept = [{k: v for k, v in record.items() if k not in ("hashes", *others)} for record in records]
    path.write_text("".join(json.dumps(record) + "\n" for record in kept))


def opened(texts, path, **options):
    return al.ActiveLearner(model(), al.read(texts), path=path, **options)


def labelled(learner):
    rows = learner.to_frame(predict=False).dropna().itertuples()
    return [f"{row.instance} {row.variable} {row.token} {row.label}" for row in rows]


def test_a_fixed_typo_is_named_and_the_answers_are_carried_over(path):
    fixed, old = ["Zoë, on trees 1999", *TEXTS[1:]], path.read_bytes()
    path.chmod(0o600)
    with pytest.raises(ValueError, match=r"(0 \(.Zoë, on trees|too old).*=True: 6 of its 6"):
        opened(fixed, path)
    assert path.read_bytes() == old
    with pytest.warns(UserWarning, match=r"6 of its 6 .* is now answers\.old-1\.jsonl"):
        learner = opened(fixed, path, carry_over=True)
    assert all(learner.y[i][t] == label for (i, t), label in ANSWERS.items())
    assert (len(labelled(learner)), learner.labels[-1]) == (6, "editor")
    assert learner.undo() == (3, [1])
    learner.close()
    copy = path.with_name("answers.old-1.jsonl")
    assert copy.read_bytes() == old
    assert copy.stat().st_mode & 0o777 == path.stat().st_mode & 0o777 == 0o600
    for options in {}, {"carry_over": True}:
        with warnings.catch_warnings(action="error"), opened(fixed, path, **options) as again:
            assert again.y == learner.y


def test_other_tokens_keep_their_answers(path):
    recut = [TEXTS[0], "Bo , deep nets 2001", "Abe , the on the 2003", TEXTS[3]]
    with pytest.warns(UserWarning, match="6 of its 6"):
        learner = opened(recut, path, carry_over=True)
    assert labelled(learner)[2:6] == [
        "1 0 Bo author",
        "1 1 , author",
        "1 4 2001 year",
        "2 4 the title",
    ]


@pytest.mark.parametrize(
    "order", [[4, 0, 1, 2, 3], [0, 1, 4, 2, 3], [0, 2, 3], [1, 2, 3], [0, 1, 2, 3, 4]]
)
def test_answers_follow_their_instances_when_some_come_or_go(path, order):
    texts = [[*TEXTS, "Cruz, new words 2010"][i] for i in order]
    with pytest.warns(UserWarning, match="carried over"):
        learner = opened(texts, path, carry_over=True)
    assert learner.y == [
        [ANSWERS.get((i, t)) for t in range(len(text.split()))]
        for i, text in zip(order, texts, strict=True)
    ]


@pytest.mark.parametrize("has_hashes", [True, False])
def test_a_deletion_and_an_addition_that_cancel_out_mislead_no_answer(tmp_path, has_hashes):
    rows = [[*[f"w{i}"] * (1 + i % 3), "."] for i in range(12)]
    with opened(rows, tmp_path / "log") as learner:
        for i, row in enumerate(rows):
            learner.correct(i, 0 if i % 2 else len(row) - 1, "author" if i % 2 else "year")
        y = learner.y
    if not has_hashes:
        drop_hashes(tmp_path / "log")
    with pytest.warns(UserWarning, match="carried over"):
        learner = opened(
            [rows[0], *rows[2:], ["a", "b", "c", "d"]], tmp_path / "log", carry_over=True
        )
    assert learner.y == [y[0], *y[2:], [None] * 4]


def test_unrelated_data_is_refused_even_so(path):
    old = path.read_bytes()
    with pytest.raises(ValueError, match="Too few of its answers"):
        opened(["Quite other words here"] * 4, path, carry_over=True)
    assert [p.read_bytes() for p in path.parent.glob("*.jsonl")] == [old]


def test_a_change_is_found_where_nothing_was_answered_and_without_text(tmp_path):
    def features(texts, **options):
        X = [al.token_features(text.split()) for text in texts]
        return al.ActiveLearner(model(), X, path=tmp_path / "log", **options)

    with features(TEXTS) as learner:
        learner.correct(3, 0, "author")
    changed = [TEXTS[3], "Bo, steep nets 2001", TEXTS[2], TEXTS[0]]
    with pytest.raises(ValueError, match=r"New or changed: instance 1\. "):
        features(changed)
    with pytest.warns(UserWarning, match="1 of its 1 answers"):
        assert features(changed, carry_over=True).y[0][0] == "author"


@pytest.mark.parametrize("name", ["answers-v1.jsonl", "answers-v1-hashes.jsonl"])
@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.filterwarnings("ignore:.*also covers")
def test_a_stored_log_is_carried_over_with_its_added_data(tmp_path, name, size):
    texts = ["Zoë, J. on trees 1999", "Bo, deep nets 2001", "Abe, ed. 2003"]
    with pytest.warns(UserWarning, match="answers find their tokens"):
        learner = opened(texts[:size], shutil.copy(FIXTURES / name, tmp_path), carry_over=True)
    if size == 2:
        learner.add_data(al.read(texts[2:]))
    assert labelled(learner) == [
        "0 0 Zoë, author",
        "0 3 trees year",
        "0 4 1999 year",
        "2 1 ed. editor",
    ]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.filterwarnings("ignore:.*carried over")
def test_after_random_edits_no_answer_lands_on_another_token(tmp_path, seed):
    rng = random.Random(seed)
    words = ["the", "of", ",", *(f"{rng.getrandbits(24):x}" for _ in range(20))]
    rows = [[(rng.choice(words), rng.choice([None, "year"])) for _ in range(6)] for _ in range(20)]

    def tokens():
        return [[token for token, _ in row] for row in rows]

    with opened(tokens(), tmp_path / "log") as learner:
        for i, row in enumerate(rows):
            for t in [t for t, (_, label) in enumerate(row) if label]:
                learner.correct(i, t, "year")
    if seed % 3:
        drop_hashes(tmp_path / "log", *["context"] * (seed % 3 - 1))
    rng.choice(rows).insert(rng.randrange(6), ("new", None))
    rng.choice(rows).pop(rng.randrange(5))
    rows.insert(rng.randrange(20), [("added", None)])
    y = opened(tokens(), tmp_path / "log", carry_over=True).y
    for row, labels in zip(rows, y, strict=True):
        truth = [label for _, label in row]
        assert labels == truth or len(row) != 6 or seed % 3 == 2
        assert all(label in (None, true) for label, true in zip(labels, truth, strict=True))


def names(corpus, **options):
    chain = al.Perceptron(al.Chain(IOB2, constraints=[al.BIO()]))
    with warnings.catch_warnings(action="ignore"):
        return al.ActiveLearner(chain, corpus, path="log", carry_over=True, **options)


def test_answers_outlast_the_removal_of_duplicates_after_added_data():
    tokens, _ = news(105)
    with names(al.read(tokens[:90] + tokens[:10])) as learner:
        learner.add_data(al.read(tokens[90:]))
        for i in range(99, 115):
            learner.correct(i, 0, "B-PER")
    y = names(al.read(tokens)).y
    assert [i for i, labels in enumerate(y) if labels[0]] == [9, *range(90, 105)]


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize(
    ("text", "tokenizer", "expected"),
    [
        ("Then Ada Lovelace, who met Bo, left us", "words", ["B-PER", "I-PER", "I-PER"]),
        ("Then Ada King Lovelace, who met Bo, left us", "whitespace", []),
        ("Then Ada who met Bo, left us", "whitespace", []),
        ("And Then Ada Lovelace, who met Bo, left us", "whitespace", ["B-PER", "I-PER"]),
    ],
)
def test_a_span_moves_whole_or_is_open_again(text, tokenizer, expected, is_old):
    others = [" ".join(row[:-1]) for row in SENTENCES[:3]]
    with names(al.read(["Then Ada Lovelace, who met Bo, left us", *others])) as learner:
        learner.mark(0, 1, 3, "PER")
        for i in 1, 2, 3:
            learner.correct(i, 0, "B-PER")
    if is_old:
        records = Path("log").read_text().splitlines()
        kept = [{k: x for k, x in json.loads(r).items() if k != "context"} for r in records]
        Path("log").write_text("".join(json.dumps(record) + "\n" for record in kept))
    found = list(filter(None, names(al.read([text, *others], tokenizer=tokenizer)).y[0]))
    assert found == expected or (is_old and not found)


def test_a_sentence_that_was_replaced_keeps_no_label():
    with names(al.read(SENTENCES)) as learner:
        for i, labels in enumerate(NAMES):
            learner.correct(i, 0, labels[0])
    replaced = [[row[0], "sold", "a", f"car{i}", "today"] for i, row in enumerate(SENTENCES[:30])]
    y = names(al.read(replaced + SENTENCES[30:])).y
    assert [labels[0] for labels in y] == [None] * 30 + ["B-PER"] * 50


def test_a_name_is_open_again_when_a_word_is_put_beside_it():
    with names(al.read(["We met Lovelace in Paris on a fine day"])) as learner:
        learner.mark(0, 2, 3, "PER")
        learner.mark(0, 4, 5, "LOC")
    y = names(al.read(["We met Ada Lovelace in Paris on a fine day"])).y
    assert list(filter(None, y[0])) == [y[0][5]] == ["B-LOC"]


def test_a_log_without_contexts_keeps_a_rare_word_in_its_place_and_no_common_one():
    texts = ["The trip to Manchester was lng", "The cat sat", "The end", "The dog ran"]
    with names(al.read(texts)) as learner:
        learner.mark(0, 3, 4, "LOC")
        learner.mark(1, 0, 1, "O")
    records = map(json.loads, Path("log").read_text().splitlines())
    kept = [{k: x for k, x in record.items() if k != "context"} for record in records]
    Path("log").write_text("".join(json.dumps(record) + "\n" for record in kept))
    y = names(al.read(["The trip to Manchester was long", "The Hague won", *texts[2:]])).y
    assert (y[0][3], y[1][0]) == ("B-LOC", None)
