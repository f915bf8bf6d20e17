"""NLTK's sample of the Penn Treebank: sentences of the Wall Street Journal."""

from alcore._utils.text import Source
from alcore.data.corpora.fetching import damaged, nltk_corpus
from alcore.data.corpus import Corpus
from alcore.data.readers.trees import Parse, as_corpus, parse_trees

N_FILES, N_SENTENCES = 199, 3914


def load_treebank(*, max_words: int | None = 15, folder: Source | None = None) -> Corpus:
    """The sentences of NLTK's Penn Treebank sample, as `read_trees` reads them."""
    trees = (tree for trees in parsed_files(folder).values() for tree in trees)
    return as_corpus("treebank", trees, max_words)


def parsed_files(folder: Source | None) -> dict[str, list[Parse]]:
    """The trees of each file, by its name."""
    corpus, parsed = nltk_corpus("treebank", folder), {}
    for number in range(1, N_FILES + 1):
        path = corpus / "combined" / f"wsj_{number:04}.mrg"
        try:
            parsed[path.name] = list(parse_trees(path))
        except (OSError, ValueError) as error:
            raise damaged(corpus, f"{path.name}: {error}") from None
    if (count := sum(map(len, parsed.values()))) != N_SENTENCES:
        raise damaged(corpus, f"it has {count} sentences, not {N_SENTENCES}")
    return parsed
