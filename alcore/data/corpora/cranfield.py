"""The Cranfield collection, with features that relate each document to each query."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from alcore._utils.arrays import Floats
from alcore._utils.text import Source, read_lines
from alcore.data.corpora.fetching import corpus_file, published
from alcore.data.readers.rankings import Rankings

SOURCE = (
    "https://raw.githubusercontent.com/robin70001/IR_basic_lucene_search/"
    "ab2e7460366a3aa80cffb0f8cff02d831837e0e8/cran"
)
#: The checksum of each file, and its number of records.
FILES = {
    "cran.all.1400": ("b234544b6ceccd131520df4a3cb6d42aee6576eb577933d047e722bbfe7b0b09", 1400),
    "cran.qry": ("dd9b1419f678874daf66d5239ca372193722d74f5ea749f3b0f46a6b37cd9274", 225),
    "cranqrel": ("92e54b58dac0b980152178f350d892fae66c8a239b8a11715b835fb8d2f6bc0e", 1837),
}


def load_cranfield(*, folder: Source | None = None) -> Rankings:
    """225 queries about aeronautics, each with all 1,400 abstracts.

    The columns of `X` are BM25 of the abstract, of the title and of bigrams; the cosines of tf-idf
    and of LSI; the likeness to BM25's top five; Jaccard's similarity; and the length.

    Grades run from 4, a complete answer, down to 1. A document without a judgement gets 0, and so
    does one with the undocumented code -1. No feature depends on a judgement, and each is
    standardised over the 100 documents that BM25 puts first for the query.
    """
    documents, queries, judgements = (_read(name, folder) for name in FILES)
    grades = np.zeros((len(queries), len(documents)))
    for query, document, code in judgements:  # queries count by position, not by their .I
        grades[query - 1, document - 1] = 5 - code if code > 0 else 0
    titles, abstracts = ([record.get(key, "") for record in documents] for key in "TW")
    questions = [record.get("W", "") for record in queries]
    X, n = _features(questions, titles, abstracts), len(queries)
    names = [str(d + 1) for d in range(len(documents))]
    graded: list[Any] = grades.tolist()
    asked, found = ([" ".join(text.split()) for text in own] for own in (questions, abstracts))
    return Rankings([*X], graded, names[:n], [names] * n, asked, [found] * n)


def bm25(queries: Any, documents: Any, k1: float = 1.2, b: float = 0.75) -> Floats:
    """`[query, document]` from sparse counts of terms, with the usual constants."""
    counts = sparse.coo_array(documents, dtype=np.float64)
    length, df = counts.sum(axis=1), np.bincount(counts.col, minlength=counts.shape[1])
    idf = np.log1p((len(length) - df + 0.5) / (df + 0.5))
    damping = k1 * (1 - b + b * length / length.mean())
    counts.data = idf[counts.col] * counts.data * (k1 + 1) / (counts.data + damping[counts.row])
    return (queries @ counts.T).toarray()


def _read(name: str, folder: Source | None) -> list[Any]:
    checksum, expected = FILES[name]
    path = corpus_file(f"cranfield/{name}", f"{SOURCE}/{name}", f"sha256:{checksum}", folder)
    with published(path):
        records = _judgements(path) if name == "cranqrel" else _records(path)
        if len(records) != expected:
            raise ValueError(f"it has {len(records)} records, not {expected}")
    return records


def _judgements(path: Path) -> list[Any]:
    rows = [tuple(map(int, line.split())) for line in read_lines(path) if line.strip()]
    for query, document, code in rows:
        if not (1 <= query <= 225 and 1 <= document <= 1400 and code <= 4):
            raise ValueError(f"{query} {document} {code} is no judgement")
    return rows


def _records(path: Path) -> list[Any]:
    """Each record's text by field: T for its title, W for its words. A field may come twice."""
    records = []
    for record in re.split(r"(?m)^\.I +\d+ *$", "\n".join(read_lines(path)))[1:]:
        pieces, fields = re.split(r"(?m)^\.([TABW]) *$", record), dict[str, str]()
        for key, text in zip(pieces[1::2], pieces[2::2], strict=True):
            fields[key] = fields.get(key, "") + text
        records.append(fields)
    return records


def _features(queries: list[str], titles: list[str], abstracts: list[str]) -> Floats:
    from nltk.stem import PorterStemmer

    stem = cache(PorterStemmer().stem)

    def terms(text: str) -> list[str]:
        return [stem(w) for w in re.findall(r"\w+", text.lower()) if w not in ENGLISH_STOP_WORDS]

    words = CountVectorizer(analyzer=terms)
    pairs = CountVectorizer(analyzer=lambda text: [*map(" ".join, pairwise(terms(text)))])
    d, d_pairs = words.fit_transform(abstracts), pairs.fit_transform(abstracts)
    q, weighting = words.transform(queries), TfidfTransformer(sublinear_tf=True).fit(d)
    q_unit, d_unit = weighting.transform(q), weighting.transform(d)
    okapi, cosine, alike = bm25(q, d), (q_unit @ d_unit.T).toarray(), (d_unit @ d_unit.T).toarray()
    best = np.argsort(-okapi, axis=1, kind="stable")
    # Latent semantic indexing: the cosine within the 100 leading singular directions.
    squares, basis = linalg.eigh(alike, subset_by_index=(len(alike) - 100, len(alike) - 1))
    latent = (
        normalize(cosine @ basis / np.sqrt(squares)) @ normalize(alike @ basis / np.sqrt(squares)).T
    )
    shared = (q.sign() @ d.sign().T).toarray()
    columns = [
        okapi,
        bm25(q, words.transform(titles)),
        bm25(pairs.transform(queries), d_pairs),
        cosine,
        latent,
        (alike - np.diag(alike.diagonal()))[best[:, :5]].mean(axis=1),  # to the others of the top 5
        shared / (np.add.outer(q.getnnz(axis=1), d.getnnz(axis=1)) - shared),
        np.broadcast_to(np.log1p(d.getnnz(axis=1)), okapi.shape),
    ]
    X = np.stack(columns, axis=-1)
    leading = np.take_along_axis(X, best[:, :100, None], axis=1)
    spread = leading.std(axis=1, keepdims=True)
    # Rounding hides the last bits, in which linear algebra differs between machines.
    return ((X - leading.mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)).round(5)
