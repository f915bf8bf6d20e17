"""Alignment files, their features and their error rate. tests/contract checks the inference."""

import numpy as np
import pytest

import alcore as al
from alcore.data.corpora.loaders import load_xlwa
from alcore.data.features.links import Dice

ROWS = [
    ("the red café", "el café de color rojo", "0-0 1-3 1-4 2-1 1?2"),
    ("Hello", "", ""),
    ("", "Hola", ""),
    ('" it rains', '" llueve', "0-0 2-1 1-1"),
]


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


@pytest.fixture
def bitext(tmp_path):
    return al.read_alignments(write(tmp_path / "pairs.tsv", map("\t".join, ROWS)))


def test_three_layouts_read_alike(bitext, tmp_path):
    assert bitext.sure == [{(0, 0), (1, 3), (1, 4), (2, 1)}, set(), set(), {(0, 0), (1, 1), (2, 1)}]
    assert bitext.possible == [{(1, 2)}, set(), set(), set()]
    assert bitext[1:3].source == [["Hello"], []]
    assert al.read_alignments(write(tmp_path / "bars", map(" ||| ".join, ROWS))) == bitext
    en, es, links = (write(tmp_path / str(j), [row[j] for row in ROWS]) for j in range(3))
    assert al.read_alignments(links, source=en, target=es) == bitext
    with pytest.raises(ValueError, match="short has 1 lines, but the files beside it have 4"):
        al.read_alignments(links, source=en, target=write(tmp_path / "short", ["a"]))


def test_labels_keep_the_links_between_longer_words(bitext):
    assert bitext.y == [[0, 3, 1], [-1], [], [0, -1, 1]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a b\tc\t2-1", "the link 2-1 is outside its sentences of 2 and 1 words.*first=1"),
        ("a b\tc\t0-1", "the link 0-1 is outside .* words; if links name the target word first"),
        ("a\xa0b\tc d\t0-0 1-1", "the link 1-1 is outside .* words; only plain spaces"),
        ("a b\tc\t5-5", "the link 5-5 is outside its sentences of 2 and 1 words$"),
        ("a\tc\t0:0", "'0:0' is not a link"),
        ("0-0 1-1", "expected source, target and links"),
    ],
)
def test_malformed_lines_are_refused(tmp_path, line, message):
    with pytest.raises(ValueError, match=f"bad, line 2: {message}"):
        al.read_alignments(write(tmp_path / "bad", ["a\tb\t0-0", line]))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('" Yes , sir "\tSí\t1-0', ['"', "Yes", ",", "sir", '"']),
        ('""" Yes , sir """\tSí\t1-0', ['"', "Yes", ",", "sir", '"']),
        ('"Oh yes , sir"\tSí\t1-0', ["Oh", "yes", ",", "sir"]),
        ('" Oh yes"\t"Sí"\t"1-0"', ["Oh", "yes"]),
        ("1\xa0000 yes\tSí\t\xa01-0\xa0", ["1\xa0000", "yes"]),
    ],
)
def test_quotes_and_no_break_spaces_do_not_shift_the_words(tmp_path, line, words):
    found = al.read_alignments(write(tmp_path / "one", [line]))
    assert (found.source, found.sure) == ([words], [{(1, 0)}])


def test_words_may_count_from_one(tmp_path):
    assert al.read_alignments(write(tmp_path / "one", ["a b\tc\t2-1"]), first=1).y == [[-1, 0]]


def test_alignment_error_forgives_possible_links(bitext):
    guess = [[0, 2, 4], [-1], [], [-1, -1, 1]]
    assert al.alignment_error(bitext, guess) == pytest.approx(1 - (2 + 3) / (4 + 7))
    assert al.alignment_error(bitext.y, guess) == pytest.approx(1 - 2 * 2 / (4 + 5))


def test_alignment_error_refuses_links_in_place_of_labels(bitext):
    with pytest.raises(ValueError, match=r"y_pred\[0\] must hold a target position"):
        al.alignment_error(bitext[3:], bitext.sure[3:])


def test_dice_counts_pairs_of_sentences():
    dice = Dice([["a", "b", "a"], ["A"]], [["x"], ["x", "y"]])
    assert np.allclose(dice(["a", "b", "new"], ["x", "y"]), [[1, 2 / 3], [2 / 3, 0], [0, 0]])


def test_a_model_aligns_its_training_pairs_and_empty_sentences(bitext):
    X = al.link_features(bitext.source, bitext.target)
    assert al.Perceptron(al.Matching(bitext.labels)).fit(X, bitext.y).predict(X) == bitext.y


@pytest.mark.parametrize(
    ("width", "y", "options", "message"),
    [
        (3, [0, 0], {}, r"source words \[0, 1\] share target word 0"),
        (3, [0, 2], {}, "a link that is not among its parts"),
        (1, [0, -1], {}, r"use Matching\(range\(2\)\)"),
        (3, [0, 1], {"update": "thick"}, "use update='cost'"),
    ],
)
def test_what_a_matching_cannot_learn_is_refused(width, y, options, message):
    X = al.link_features([["a", "b"]], [["c", "d"]])
    with pytest.raises(ValueError, match=message):
        al.Perceptron(al.Matching(range(width)), **options).fit(X, [y])


def test_a_matching_beats_dice_on_xlwa():
    pairs = load_xlwa("dev")
    X, structure = al.link_features(pairs.source, pairs.target), al.Matching(pairs.labels)
    found = al.Perceptron(structure, max_iter=5).fit(X[:50], pairs.y[:50]).predict(X[50:])
    tables = map(Dice(pairs.source, pairs.target), pairs.source[50:], pairs.target[50:])
    dice = [al.Matching(range(t.shape[1])).decode(np.pad(t, ((0, 0), (0, 1)))) for t in tables]
    assert al.alignment_error(pairs[50:], found) < al.alignment_error(pairs[50:], dice) - 0.1
