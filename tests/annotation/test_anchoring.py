import json
import random
import re
import shutil
import warnings
from pathlib import Path

import pytest
from toy_citations import model
from toy_news import IOB2, NAMES, SENTENCES, news

import alcore as al
from alcore.data.spans import spans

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


@pytest.fixture(params=[3, 4])
def path(request, tmp_path):
    path = tmp_path / "answers.jsonl"
    with opened(TEXTS, path) as learner:
        for place, label in ANSWERS.items():
            learner.correct(*place, label)
        learner.correct(3, 0, "year")
        learner.undo()
        learner.add_label("editor")
    if request.param == 3:
        drop(path, "anchor", "lots")
    return path


def drop(path, *fields):
    """Make a log like one of an earlier version."""
    records = [json.loads(line) for line in Path(path).read_bytes().splitlines()]
    kept = [{k: v for k, v in record.items() if k not in fields} for record in records]
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in kept))


def opened(texts, path, **options):
    return al.ActiveLearner(model(), al.read(texts), path=path, **options)


def labelled(learner):
    rows = learner.to_frame(predict=False).dropna().itertuples()
    return [f"{row.instance} {row.variable} {row.token} {row.label}" for row in rows]


def test_answers_follow_a_fixed_typo_on_request_and_for_good(path):
    fixed, old = ["Zoë, on trees 1999", *TEXTS[1:]], path.read_bytes()
    with pytest.warns(UserWarning, match=r"2 of its 6 answers .* lacks.*carry_over=True"):
        learner = opened(fixed, path)
    assert (learner.y[0], len(labelled(learner))) == ([None] * 4, 4)
    learner.close()
    assert path.read_bytes() == old
    for texts, options in (fixed, {"carry_over": True}), (fixed, {}):
        with warnings.catch_warnings(action="error"), opened(texts, path, **options) as learner:
            assert all(learner.y[i][t] == label for (i, t), label in ANSWERS.items())
            assert (len(labelled(learner)), learner.labels[-1]) == (6, "editor")
    assert opened(fixed, path).undo() == (3, [1])


def test_other_tokens_keep_their_answers(path):
    recut = [TEXTS[0], "Bo , deep nets 2001", "Abe , the on the 2003", TEXTS[3]]
    learner = opened(recut, path)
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
    with warnings.catch_warnings(record=True, action="always") as said:
        learner = opened(texts, path)
    assert len(said) == (len(order) < 4)
    assert learner.y == [
        [ANSWERS.get((i, t)) for t in range(len(text.split()))]
        for i, text in zip(order, texts, strict=True)
    ]
    learner.correct(order.index(2), 0, "author")
    learner.close()
    y = opened(TEXTS, path).y
    assert all(y[i][t] == label for (i, t), label in (ANSWERS | {(2, 0): "author"}).items())


@pytest.mark.parametrize("lacks", [(), ("anchor",), ("anchor", "context"), ("anchor", "hashes")])
def test_a_deletion_and_an_addition_that_cancel_out_mislead_no_answer(tmp_path, lacks):
    rows = [[*[f"w{i}"] * (1 + i % 3), "."] for i in range(12)]
    with opened(rows, tmp_path / "log") as learner:
        for i, row in enumerate(rows):
            learner.correct(i, 0 if i % 2 else len(row) - 1, "author" if i % 2 else "year")
        y = learner.y
    drop(tmp_path / "log", *lacks)
    with pytest.warns(UserWarning, match="1 of its 12"):
        learner = opened(
            [rows[0], *rows[2:], ["a", "b", "c", "d"]], tmp_path / "log", carry_over=True
        )
    assert learner.y == [y[0], *y[2:], [None] * 4]


def test_unrelated_data_is_refused_even_so(path):
    old = path.read_bytes()
    with pytest.raises(ValueError, match="other data: 0 of its 6"):
        opened(["Quite other words here"] * 4, path, carry_over=True)
    assert [p.read_bytes() for p in path.parent.glob("*.jsonl")] == [old]


def test_without_text_an_answer_follows_its_features(tmp_path):
    def features(texts, **options):
        X = [al.token_features(text.split()) for text in texts]
        return al.ActiveLearner(model(), X, path=tmp_path / "log", **options)

    with features(TEXTS) as learner:
        learner.correct(3, 0, "author")
    changed = [TEXTS[3], "Bo, steep nets 2001", TEXTS[2], TEXTS[0]]
    assert features(changed).y[0][0] == "author"


@pytest.mark.parametrize("name", ["answers-v1.jsonl", "answers-v1-hashes.jsonl"])
@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.filterwarnings("ignore:.*the pool lacks")
def test_a_stored_log_is_carried_over_with_its_added_data(tmp_path, name, size):
    texts = ["Zoë, J. on trees 1999", "Bo, deep nets 2001", "Abe, ed. 2003"]
    path = shutil.copy(FIXTURES / name, tmp_path)
    opened(["Zoë, on trees 1999", *texts[1:]], path, carry_over=True).close()
    learner = opened(texts[:size], path, carry_over=True)
    if size == 2:
        learner.add_data(al.read(texts[2:]))
    assert labelled(learner) == [
        "0 0 Zoë, author",
        "0 3 trees year",
        "0 4 1999 year",
        "2 1 ed. editor",
    ]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.filterwarnings("ignore:.*(open again|the pool lacks)")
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
    drop(tmp_path / "log", *["anchor", "context"][: seed % 3])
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
        drop("log", "anchor")
    found = list(filter(None, names(al.read([text, *others], tokenizer=tokenizer)).y[0]))
    assert found == expected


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


def chain(corpus, path="log", unit="instance", **options):
    labels = al.Chain([*IOB2, "B-ORG", "I-ORG"], constraints=[al.BIO()])
    return al.ActiveLearner(al.Perceptron(labels), corpus, path=path, unit=unit, **options)


def entities(learner):
    rows = learner.entities(predict=False).itertuples()
    return sorted((row.document, row.start, row.text, row.label) for row in rows)


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.filterwarnings("error")
def test_a_log_of_text_that_was_cut_otherwise_opens_whole(version, whole):
    """Those versions cut at each line's end, after "Inc.", and not within a Chinese clause."""
    text = (FIXTURES / "recut.txt").read_text("utf-8")
    source = [text] if whole else FIXTURES / "recut.txt"
    corpus = al.read(source, tokenizer="words", sentences=True)
    shutil.copy(FIXTURES / f"answers-v{version}-recut.jsonl", "log")
    names = [("Mira Quill", "PER"), ("Acme Inc.", "ORG"), ("Paris", "LOC"), ("Okafor", "PER")]
    names += [("Paris", "PER"), ("Bank of Lima", "ORG"), ("杭州", "LOC"), ("王芳", "PER")]
    with chain(corpus) as learner:
        assert [x[2:] for x in entities(learner)] == [*names, ("กรุงเทพ", "LOC")]
        assert (learner.ask(), learner.audit()) == ([], [])
        table = learner.to_frame(predict=False)
        assert table.label.notna().all()
        trained = "".join(table.token[table.source == "given"])
        assert ("spring" in trained) == ("goodyear" in trained) == (version == 1)
        learner.correct(0, 0, "O")
    more = al.read(["Paris.", text.replace("\n", " \r\n")], tokenizer="characters")
    assert [x[3] for x in entities(chain(more))] == [kind for _, kind in names] + ["LOC"]


def documents(n):
    tokens, gold = news(5 * n)
    texts = [" ".join(row).replace(" .", ".") for row in tokens]
    return [{"id": f"d{d}", "text": " ".join(texts[5 * d : 5 * d + 5])} for d in range(n)], gold


CUTS = [
    {"tokenizer": "words"},
    {"tokenizer": "characters", "sentences": True},
    {"tokenizer": lambda text: re.findall(r"\w+", text), "sentences": True},
    {"tokenizer": "whitespace", "sentences": True},
]


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.filterwarnings("error")
def test_other_cuts_another_order_and_more_documents_lose_nothing(cut):
    records, gold = documents(44)
    first = al.read(records[:40], tokenizer="words", sentences=True)
    ana, ben = (chain(first, name, name=name, team=["ana", "ben"]) for name in ("ana", "ben"))
    for who in ana, ben:
        for question in who.audit(5) + who.ask(20):
            who.tell(question, gold[question.instance])
    ana.skip(skipped := ana.ask()[0])
    ana.merge("ben")
    i = ana.ask()[0].instance
    before = entities(ana)
    ana.mark(i, *spans(gold[i])[0])
    held = {first.origins[i].document.id for i in ana._session._sheet.held.nonzero()[0]}
    ana.close()

    second = al.read(records[::-1], **cut)
    with chain(second, "ana", "span") as again:
        again.undo()
        assert [(*x[:2], x[2].rstrip("."), x[3]) for x in entities(again)] == before
        sheet = again._session._sheet
        assert {second.origins[i].document.id for i in sheet.held.nonzero()[0]} == held
        (at,) = sheet.any(sheet.skipped).nonzero()[0]
        assert second.origins[at].document == first.origins[skipped.instance].document
        count = again._session.n_records
        assert (again.merge("ben").conflicts, again._session.n_records) == (0, count)
    assert entities(chain(first, "ana")) == before


def test_what_is_set_aside_and_each_share_do_not_depend_on_the_tokens():
    records, _ = documents(40)
    found = []
    for k, tokenizer in enumerate(["words", "whitespace"]):
        corpus = al.read(records[:: 1 - 2 * k], tokenizer=tokenizer, sentences=True)
        learner = chain(corpus, tokenizer, name="ana", team=["ana", "ben"])
        found.append({corpus.text[question.instance] for question in learner.ask(999)})
    assert found[0] == found[1]
    assert 60 < len(found[0]) < 120


def test_a_word_that_new_tokens_join_to_an_entity_is_open_until_the_cut_is_back():
    text = ["We met Ada King's aunt in Oslo, too"]
    with chain(al.read(text, tokenizer="words")) as learner:
        learner.tell(learner.ask()[0], spans=[(2, 4, "PER"), (8, 9, "LOC")])
        before = learner.y
    with pytest.warns(UserWarning, match=r"2 answered word.*'Ada' in instance 0"):
        learner = chain(al.read(text))
    assert learner.y == [["O", "O", None, None, "O", "O", "B-LOC", "O"]]
    learner.close()
    assert chain(al.read(text, tokenizer="words")).y == before


def test_an_audit_covers_the_whole_of_a_sentence_that_it_had_a_line_of():
    lines = [f"Ada{k} went on and on" for k in range(6)]
    with chain(al.read(lines)) as learner:
        (question,) = learner.audit(1)
        learner.tell(question, spans=[(0, 1, "PER")])
        learner.mark(question.instance ^ 1, 0, 1, "PER")
    learner = chain(al.read([" ".join(lines[k : k + 2]) for k in (0, 2, 4)]))
    assert not learner.model.weights_.any()
    assert [(q.instance, len(q.spans)) for q in learner.audit()] == [(question.instance // 2, 2)]


def test_a_widgets_own_log_is_found_again_for_other_tokens():
    records, _ = documents(2)
    with chain(al.read(records), None) as learner:
        learner._session.keep_log()
        learner.mark(0, 0, 1, "PER")
    again = chain(al.read(records[::-1], tokenizer="words"), None)
    again._session.keep_log()
    assert (again.y[1][0], len([*Path().glob("*.jsonl")])) == ("B-PER", 1)


WORDS = [
    "Ada",
    "O'Neil",
    "Inc.",
    "山田",
    "ที่",
    "Zoe\u0308",
    "co\u00adop",
    "שָׁלוֹם",
    "👍🏽",
    "(x)",
    "No.",
]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.filterwarnings("error")
def test_in_any_script_an_entity_keeps_its_characters_under_finer_tokens(seed):
    rng = random.Random(seed)
    gaps = [" ", "  ", "\r\n", "\t", "\u00a0", "\n\n"]
    texts = [
        f"d{d} " + "".join(rng.choice(WORDS) + rng.choice(gaps) for _ in range(9)) for d in range(4)
    ]
    with chain(al.read(texts)) as learner:
        for i in range(4):
            start = rng.randrange(8)
            learner.mark(i, start, start + rng.randint(1, 2), "PER")
        before = [x[1:] for x in entities(learner)]
    for tokenizer in "words", "characters":
        with chain(al.read(texts[::-1], tokenizer=tokenizer)) as again:
            assert [x[1:] for x in entities(again)] == before[::-1]
