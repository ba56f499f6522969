"""TF-IDF of words and their runs."""

import re

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfVectorizer

from fitserve.serving.compiled.families.table import places
from fitserve.serving.compiled.graph import Frame, Graph, Unsupported, Value

COMPILED_SETTINGS = {"max_features", "min_df", "max_df", "ngram_range", "sublinear_tf", "token_pattern", "smooth_idf"}


class Tfidf:
    """The matrix of one text column or, given `weights`, its product with them."""

    def __init__(
        self,
        column: int,
        pattern: str,
        terms: list[str],
        idf: np.ndarray,
        runs: list[int],
        sublinear: bool,
        weights: np.ndarray | None = None,
    ) -> None:
        self.column, self.idf, self.runs, self.sublinear, self.weights = column, idf, runs, sublinear, weights
        self.words, self.places = re.compile(pattern).findall, {term: place for place, term in enumerate(terms)}

    def terms_of(self, text: str) -> list[int]:
        words = self.words(text.lower())
        terms = [
            term
            for run in self.runs
            for term in (words if run == 1 else map(" ".join, zip(*(words[i:] for i in range(run)), strict=False)))
        ]
        return [place for place in map(self.places.get, terms) if place is not None]

    def __call__(self, texts: np.ndarray) -> np.ndarray:
        shape = len(texts), len(self.idf)
        cells = [
            row * shape[1] + place for row, text in enumerate(texts[:, self.column]) for place in self.terms_of(text)
        ]
        distinct, counts = np.unique(np.array(cells, np.intp), return_counts=True)
        rows, columns = np.divmod(distinct, shape[1])
        values = (np.log(counts) + 1.0 if self.sublinear else counts) * self.idf[columns]
        values /= np.sqrt(np.bincount(rows, values * values))[rows]
        if self.weights is None:
            matrix = np.zeros(shape)
            matrix[rows, columns] = values
            return matrix
        return csr_matrix((values, columns, np.searchsorted(rows, np.arange(shape[0] + 1))), shape) @ self.weights


def tfidf(graph: Graph, fitted: TfidfVectorizer, x: Frame) -> Value:
    settings, defaults = fitted.get_params(), TfidfVectorizer().get_params()
    if changed := [name for name in settings.keys() - COMPILED_SETTINGS if settings[name] != defaults[name]]:
        raise Unsupported(f"the vectoriser sets {changed[0]}")
    (column,), (shortest, longest) = places(x, graph.layout.texts), fitted.ngram_range
    return graph.add(
        Tfidf,
        graph.texts,
        column=column,
        pattern=fitted.token_pattern,
        terms=fitted.get_feature_names_out().tolist(),
        idf=fitted.idf_,
        runs=list(range(shortest, longest + 1)),
        sublinear=fitted.sublinear_tf,
    )


OPS = [Tfidf]
RULES = {(TfidfVectorizer, "transform"): tfidf}
