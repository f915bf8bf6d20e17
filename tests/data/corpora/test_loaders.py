import pytest

import alcore as al
from alcore.data.corpora import loaders
from alcore.data.corpora.fetching import nltk_corpus


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("load", "arguments", "sizes"),
    [
        (loaders.load_cora, ["references"], (500, 11_604)),
        (loaders.load_cora, ["headers"], (935, 155_781)),
        (loaders.load_conll2000, ["test"], (2012, 47_377)),
        (loaders.load_conll2002, ["spanish", "test"], (1517, 51_533)),
    ],
)
def test_corpora_have_their_published_sizes(load, arguments, sizes):
    corpus = load(*arguments)
    assert (len(corpus), sum(map(len, corpus.tokens))) == sizes
    for column in filter(None, (corpus.y, corpus.tags)):
        assert list(map(len, column)) == list(map(len, corpus.tokens))


@pytest.mark.filterwarnings("error::UserWarning")
def test_dutch_has_documents_and_reads_the_same_in_latin_1(tmp_path):
    corpus = loaders.load_conll2002("dutch", "dev")
    assert len(set(corpus.documents)) == 74
    text = "\n".join(loaders.read_lines(nltk_corpus("conll2002") / "ned.testa"))
    (tmp_path / "conll2002").mkdir()
    (tmp_path / "conll2002/ned.testa").write_bytes(text.encode("cp1252"))
    assert loaders.load_conll2002("dutch", "dev", folder=tmp_path) == corpus


def test_dictionaries_hold_whole_entries():
    dictionaries = loaders.load_names() | loaders.load_gazetteers()
    assert "Ada" in dictionaries["first name"]
    assert {"Åland Islands", "India"} <= dictionaries["country"]


@pytest.mark.parametrize(
    ("name", "content", "load", "problem"),
    [
        ("cora/tagged_references.txt", "<a> b </a>", loaders.load_cora, r"has \(1, 1, 1\)"),
        (
            "cora/tagged_references.txt",
            "<a> b",
            loaders.load_cora,
            "line 1: <a> is never closed",
        ),
        ("conll2000/train.txt", "", loaders.load_conll2000, "has no tokens"),
        ("conll2002/README", "", loaders.load_conll2002, r"ned\.train"),
        ("names/female.txt", "Ada", loaders.load_names, "has 1 entries, not 5001"),
    ],
)
def test_a_damaged_corpus_is_named_with_the_remedy(tmp_path, name, content, load, problem):
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=f"is damaged .*{problem}.*delete it") as error:
        load(folder=tmp_path)
    assert str(tmp_path) in str(error.value)


def test_a_damaged_treebank_is_named(tmp_path):
    (tmp_path / "propbank").mkdir()
    (tmp_path / "treebank").mkdir()
    with pytest.raises(ValueError, match=r"treebank is damaged \(wsj_0001\.mrg"):
        al.load_srl("wsj", folder=tmp_path)


def test_an_unknown_part_lists_the_choices():
    with pytest.raises(ValueError, match="choose from 'references', 'headers'"):
        loaders.load_cora("citations")
