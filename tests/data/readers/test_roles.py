"""Semantic roles from CoNLL's three formats, in files written for these tests."""

import gzip
import re
import unicodedata

import pytest

import alcore as al
from alcore.data.readers.roles import read_roles

CONLL_2004 = """\
Zoë NNP B-NP (S* B-PER - (A0*A0) (A0*A0)
tried VBD B-VP * O try (V*V) *
to TO I-VP (S* O - (A1* *
sell VB I-VP * O sell * (V*V)
# # B-NP * O - * (A1*
4 CD I-NP *S) O - *A1) *A1)
. . O *S) O - * *

Rain NN B-NP (S* O -
! . O *S) O -
"""
CONLL_2005 = """\
Zoë NNP (S1(S(NP*) (PER*) - - (A0*) (A0*)
tried VBD (VP* * 01 try (V*) *
to TO (S(VP* * - - (A1* *
sell VB (VP* * 01 sell * (V*)
# # (NP* * - - * (A1*
4 CD *))))) * - - *) *)
. . *)) * - - * *

Rain NN (S1(NP* * - -
! . *)) * - -
"""
CONLL_2012 = """\
#begin document (my/doc); part 000
my/doc 0 0 Zoë NNP (TOP(S(NP*) - - - Ann (PERSON) (ARG0*) (ARG0*) (1)
my/doc 0 1 tried VBD (VP* try 01 1 Ann * (V*) * -
my/doc 0 2 to TO (S(VP* - - - Ann * (ARG1* * -
my/doc 0 3 sell VB (VP* sell 01 1 Ann * * (V*) -
my/doc 0 4 # # (NP* - - - Ann * * (ARG1* -
my/doc 0 5 4 CD *))))) - - - Ann * *) *) -
my/doc 0 6 . . *)) - - - Ann * * * -

my/doc 0 0 Rain NN (TOP(NP* rain - 1 Ann * -
my/doc 0 1 ! . *)) - - - Ann * -

#end document
"""
FORMATS = {"2004": CONLL_2004, "2005": CONLL_2005, "2012": CONLL_2012}
each_format = pytest.mark.parametrize("text", FORMATS.values(), ids=FORMATS)


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "roles.conll"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_roles(path))

    return read


@each_format
def test_each_format_gives_the_words_predicates_and_arguments(read, text):
    first, second = read(text)
    assert first.words == ["Zoë", "tried", "to", "sell", "#", "4", "."]
    assert first.tags == ["NNP", "VBD", "TO", "VB", "#", "CD", "."]
    assert [p[:3] for p in first.predicates] == [
        ("try", 1, [(0, 1, "A0"), (2, 6, "A1")]),
        ("sell", 3, [(0, 1, "A0"), (4, 6, "A1")]),
    ]
    assert {(0, 7, "S"), (0, 1, "NP"), (2, 6, "S"), (4, 6, "NP")} <= set(first.phrases)
    assert not {"PER", "PERSON"} & {phrase.label for phrase in first.phrases}
    assert (second.words, second.predicates) == (["Rain", "!"], [])


def quoted(text):
    lines = text.split("\n")
    return "\n".join(x if "document" in x else re.sub(r"\S+", r'"\g<0>"', x) for x in lines)


SAVED = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "padded": lambda text: text.replace(" ", "   ").replace("\n", " \n "),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "loose accents": lambda text: unicodedata.normalize("NFD", text),
    "no last line end": str.strip,
    "comments": lambda text: "# made up\n# text = a * b\n" + text,
    "quoted": quoted,
}


@each_format
@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_reads_the_same_however_it_was_saved(read, text, save):
    assert read(save(text)) == read(text)


@each_format
def test_between_tabs_a_word_may_hold_a_space(read, text):
    assert read(text.replace(" ", "\t").replace("Zoë", "Zoë Li"))[0].words[0] == "Zoë Li"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Zoë NNP", "Zoë", "line 1: expected 8 columns, found 7"),
        ("4 CD", "4 4 CD", "line 6: expected 8 columns, found 9"),
        ("- - *) *)", "- - * *)", r"line 3: the bracket \(A1 is never closed"),
        ("- - (A1* *", "- - * *", "line 6: .* closes a bracket that is not open"),
        ("01 sell", "- -", r"line 1: 1 predicate\(s\) but 2 column"),
        ("* (A1*", "* A1", "line 5: expected brackets"),
    ],
)
def test_a_malformed_file_is_refused_with_its_name_and_line(read, old, new, message):
    with pytest.raises(ValueError, match=rf"roles\.conll, {message}"):
        read(CONLL_2005.replace(old, new))


@pytest.mark.parametrize("columns", [slice(1, None), slice(5, None), slice(2)])
def test_columns_that_were_not_joined_are_refused(read, columns):
    with pytest.raises(ValueError, match="need their columns joined"):
        read("\n".join(" ".join(line.split()[columns]) for line in CONLL_2005.split("\n")))


def test_load_srl_reads_a_folder_and_passes_over_its_other_files(tmp_path):
    (tmp_path / "a.gold_conll").write_bytes(CONLL_2012.encode())
    (tmp_path / "b.conll.gz").write_bytes(gzip.compress(CONLL_2004.encode()))
    (tmp_path / "a.parse").write_text("(TOP (NP Rain))")
    assert al.load_srl(tmp_path).y == [["A0", "A1", "A0", "A1"]] * 2
    assert al.load_srl(tmp_path, instance="predicate").y == [["A0", "A1"]] * 4


def test_load_srl_refuses_a_missing_or_empty_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"roles\.conll does not exist"):
        al.load_srl(tmp_path / "roles.conll")
    (tmp_path / "roles.conll").touch()
    with pytest.raises(ValueError, match=r"roles\.conll has no sentence"):
        al.load_srl(tmp_path / "roles.conll")


def test_a_file_of_roles_takes_its_encoding(tmp_path):
    path = tmp_path / "a.conll"
    path.write_bytes("Zoë NNP (S* - (A0*)\nleft VBD *) leave (V*)\n".encode("cp1252"))
    with pytest.raises(ValueError, match=r"line 1: not valid utf-8; .* encoding="):
        al.load_srl(path)
    assert al.load_srl(path, encoding="cp1252").text[0].words == ["Zoë", "left"]
