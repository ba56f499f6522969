"""Telling whether a row is one that a model trained on, from a 64-bit digest of its values.

Digests are stored, so they use no hash that a library is free to change between releases.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl
from pandas.util import hash_array

from fitserve.learning.data import MISSING, Columns, named
from fitserve.learning.task import Loaded, Trained

TRAINING_ROWS = "training_rows.bin"
MIXER, SHIFT = np.uint64(0xBF58476D1CE4E5B9), np.uint64(31)
MOST_CHANCE_COPIES = 0.5


def word_cells(levels: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return hash_array(levels, categorize=False)[codes]


def cells(column: pl.Series) -> np.ndarray:
    """Each value as 64 bits. `3` and `3.0` are one value."""
    if column.dtype == pl.String:
        words = column.fill_null(MISSING).to_arrow().dictionary_encode()
        return word_cells(words.dictionary.to_numpy(zero_copy_only=False), words.indices.to_numpy())
    # Adding zero turns -0.0 into 0.0, and `fmin` gives every missing value the same bits.
    return np.fmin(column.to_physical().to_numpy().astype(float) + 0.0, np.inf).view(np.uint64)


def combine(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    digests = np.ones(rows, np.uint64)
    for column in columns:
        digests ^= column
        for _ in range(2):
            digests ^= digests >> SHIFT
            digests *= MIXER
    return digests


def fingerprints(frame: pl.DataFrame, names: Iterable[str], encoded: Columns | None = None) -> np.ndarray:
    """Where the frame's categories have been `encoded` already, their words are not read again."""
    coded: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    if encoded:
        pairs = zip(encoded.levels, encoded.codes[: frame.height].T, strict=True)
        coded = dict(zip(named(encoded.features, "category"), pairs, strict=True))
    return combine((word_cells(*coded[name]) if name in coded else cells(frame[name]) for name in names), frame.height)


def among(digests: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Whether each digest is one of the sorted `known` ones."""
    return known.take(np.searchsorted(known, digests), mode="clip") == digests


def repeated_share(ordered: np.ndarray) -> float:
    """The share of sorted digests that repeat an earlier one."""
    return np.count_nonzero(ordered[1:] == ordered[:-1]) / len(ordered)


def chance_copies(frame: pl.DataFrame, names: Iterable[str]) -> float:
    """The share of rows that would repeat another if the columns had nothing to do with each other."""
    random = np.random.default_rng(0)
    shuffled = (random.permutation(cells(frame[name])) for name in names)
    return repeated_share(np.sort(combine(shuffled, frame.height)))


def identifying(model: Loaded | Trained) -> list[str]:
    return [feature.name for feature in model.info.features + model.info.targets]


def remember(trained: Trained, rows: pl.DataFrame, parent: Loaded | None = None) -> None:
    """Keep with a model the digests of the rows that it was fitted on, and of those that its parent was."""
    names = identifying(trained)
    keep(trained, np.sort(fingerprints(rows, names)), rows, parent)


def keep(trained: Trained, ordered: np.ndarray, rows: pl.DataFrame, parent: Loaded | None = None) -> None:
    """Nothing is kept where the columns have so few values that new rows equal old ones by chance."""
    if repeated_share(ordered) > MOST_CHANCE_COPIES and chance_copies(rows, identifying(trained)) > MOST_CHANCE_COPIES:
        return
    if parent and (inherited := parent.file(TRAINING_ROWS)):
        ordered = np.sort(np.append(ordered, np.frombuffer(inherited, "<u8")))
    trained.files[TRAINING_ROWS] = ordered.astype("<u8").tobytes()


def seen_in_training(model: Loaded, frame: pl.DataFrame) -> np.ndarray | None:
    """Whether the model was fitted on each row; None where that cannot be told."""
    known, names = model.file(TRAINING_ROWS), identifying(model)
    if not known or not set(names) <= set(frame.columns):
        return None
    return among(fingerprints(frame, names), np.frombuffer(known, "<u8"))
