"""Queries with graded documents, in the format of SVMlight and LETOR."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from alcore._utils.checks import MOST_TOKENS, whole_number
from alcore._utils.process import collector_paused
from alcore._utils.text import Source, malformed, trimmed_lines
from alcore.data.corpus import PerInstance

_MOST_FEATURES = 1 << 27  # weights for more would take several gigabytes


@dataclass(frozen=True, repr=False, eq=False)
class Rankings(PerInstance):
    """Queries and their documents. `rankings[:100]` and `rankings[[3, 1]]` are rankings too.

    Attributes:
        X: for each query, a matrix with a row of features for each document.
        grades: how relevant each document is; 0 or less is irrelevant, and `None` is unjudged.
        queries: the name of each query.
        documents: the names of its documents.
        query_texts, document_texts: their words, for a person who judges them, if they are known.
    """

    X: list[Any]
    grades: list[list[float | None]]
    queries: list[str]
    documents: list[list[str]]
    query_texts: list[str] | None = None
    document_texts: list[list[str]] | None = None

    @property
    def y(self) -> list[list[int | None]]:
        """The labels for `Ranking()`: 1 for a grade above 0, and otherwise 0."""
        return [[g if g is None else int(g > 0) for g in grades] for grades in self.grades]

    def top(self, depth: int, *, feature: int = 0) -> "Rankings":
        """Each query with only the `depth` documents that one column of `X` puts first."""
        whole_number("depth", depth, 1)
        whole_number("feature", feature, 0)
        if (width := min((x.shape[1] for x in self.X), default=feature + 1)) <= feature:
            raise ValueError(f"feature {feature} is beyond the {width} columns, which count from 0")
        columns = [sparse.csr_array(x[:, feature : feature + 1]).toarray().ravel() for x in self.X]
        if columns and not any(column.any() for column in columns):
            raise ValueError(f"feature {feature} is 0 in every document; pass another as feature=")
        kept = [np.sort(np.argsort(-column, kind="stable")[:depth]) for column in columns]

        def cut(lists: list[list[Any]]) -> list[list[Any]]:
            return [[own[d] for d in rows] for own, rows in zip(lists, kept, strict=True)]

        return replace(
            self,
            X=[x[rows] for x, rows in zip(self.X, kept, strict=True)],
            grades=cut(self.grades),
            documents=cut(self.documents),
            document_texts=self.document_texts and cut(self.document_texts),
        )

    def __repr__(self) -> str:
        return f"Rankings({len(self)} queries, {sum(map(len, self.grades))} documents)"


@collector_paused()
def read_letor(
    path: Source,
    *,
    n_features: int | None = None,
    unjudged: float | None = None,
    encoding: str | None = None,
) -> Rankings:
    """Read a document a line: `2 qid:7 1:0.5 4:1.25 # its name`.

    Feature j is column j of a sparse matrix, so a file that counts from 1 leaves column 0 empty.
    A query's lines need not be adjacent.

    Args:
        n_features: the number of columns, such as that of the training file; by default enough.
        unjudged: a grade that means unknown, such as -1 in LETOR's semi-supervised sets.
        encoding: that of a file which is not in UTF-8, UTF-16 or UTF-32.
    """
    limit = _MOST_FEATURES if n_features is None else whole_number("n_features", n_features, 1)
    if isinstance(unjudged, str):
        raise ValueError(f"unjudged must be a grade such as -1, not the string {unjudged!r}")
    rows: dict[str, list[int]] = {}
    grades, names, starts = list[float | None](), list[str](), [0]
    columns, values = list[int](), list[float]()
    for number, line in enumerate(trimmed_lines(path, encoding), 1):
        data, _, comment = line.partition("#")
        if cells := data.split():
            try:
                grade, query, features = _document(cells, limit)
            except ValueError as error:
                raise malformed(path, number, str(error)) from None
            rows.setdefault(query, []).append(len(grades))
            if len(rows[query]) > MOST_TOKENS:
                problem = f"the query has more than {MOST_TOKENS:,} documents, the limit"
                raise malformed(path, number, problem)
            grades.append(None if grade == unjudged else grade)
            named = re.match(r"\s*docid\s*=\s*(\S+)", comment)
            names.append(named[1] if named else comment.strip())
            columns += features
            values += features.values()
            starts.append(len(columns))
    if not rows:
        raise ValueError(f"{path} holds no documents")
    shape = len(grades), n_features or max(columns, default=0) + 1
    matrix = sparse.csr_array((values, columns, starts), shape=shape, dtype=np.float64)
    return Rankings(
        [matrix[own] for own in rows.values()],
        [[grades[d] for d in own] for own in rows.values()],
        list(rows),
        [[names[d] for d in own] for own in rows.values()],
    )


def _document(cells: list[str], limit: int) -> tuple[float, str, dict[int, float]]:
    grade = _number(cells[0], "the grade")
    key, _, query = "".join(cells[1:2]).partition(":")
    if key.lower() != "qid" or not query:
        raise ValueError("expected a query such as qid:7 after the grade")
    if ":" in query:
        raise ValueError(f"the query {query!r:.40} holds a feature; separate them by spaces")
    features: dict[int, float] = {}
    for cell in cells[2:]:
        key, colon, value = cell.partition(":")
        if not (colon and key.isdecimal()):
            raise ValueError(f"{cell!r:.40} is not a feature such as 3:0.5")
        if (j := int(key)) in features:
            raise ValueError(f"feature {j} comes twice")
        if j >= limit:
            raise ValueError(f"feature {j} is beyond the {limit} columns, which count from 0")
        features[j] = _number(value, f"feature {j}")
    return grade, query, features


def _number(text: str, name: str) -> float:
    try:
        if math.isfinite(value := float(text)) and "_" not in text:
            return value
    except ValueError:
        pass
    raise ValueError(f"{name} is {text!r:.40}, not a finite number such as 2 or 0.5")
