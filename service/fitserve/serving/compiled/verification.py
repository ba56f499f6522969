"""Holds a compiled program against its pipeline, on real rows and on awkward ones."""

from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np
import polars as pl

from fitserve.learning.output import Output
from fitserve.serving.compiled.families.basic import fill, join, standardise, take
from fitserve.serving.compiled.families.trees import Trees
from fitserve.serving.compiled.graph import Graph, Value
from fitserve.serving.compiled.inputs import Layout

Ask = Callable[[pl.DataFrame], Output]
TOLERANCE = 1e-9
ROWS = 48
"""Of each awkward kind."""
NUMBERS = [0.0, -1.0, 0.5, 1e4]
DATES = [
    datetime(*parts).replace(tzinfo=UTC)  # type: ignore[arg-type]
    for parts in [(1969, 12, 31, 23, 59, 59, 999_999), (1970, 1, 1), (1900, 3, 1), (2000, 2, 29, 12), (2100, 12, 31)]
]


def origin(graph: Graph, x: Value, column: int, cuts: np.ndarray) -> tuple[str, np.ndarray] | None:
    """The table's column that a tree's column comes from, and these thresholds in its units."""
    while x.slot != graph.numbers.slot:
        if x.made_by(join):
            for part in x.inputs:
                if column < part.width:
                    break
                column -= part.width
            x = part
            continue
        if x.made_by(take):
            column = x.params["columns"][column]
        elif x.made_by(standardise):
            cuts = cuts * x.params["scale"].flat[column] + x.params["centre"].flat[column]
        elif not x.made_by(fill):
            return None
        x = x.inputs[0]
    return graph.layout.numbers[column], cuts


def thresholds(graph: Graph) -> dict[str, np.ndarray]:
    """For each column, values on and next to the thresholds of some splits, the trees' first ones among them."""
    found: dict[str, list[np.ndarray]] = defaultdict(list)
    for value in graph.values:
        if value.made_by(Trees):
            nodes, roots = value.params["nodes"], value.params["roots"]
            nodes = nodes[np.r_[roots[roots >= 0][:500], : len(nodes) : len(nodes) // 1000 + 1]]
            nodes = nodes[(nodes["feature"] >= 0) & (np.abs(nodes["threshold"]) < 1e30)]
            for column in np.unique(nodes["feature"]):
                if source := origin(graph, value.inputs[0], column, nodes["threshold"][nodes["feature"] == column]):
                    name, cuts = source
                    found[name] += [cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)]
    return {name: np.concatenate(parts) for name, parts in found.items()}


def awkward_rows(sample: pl.DataFrame, layout: Layout, cuts: dict[str, np.ndarray]) -> dict[str, pl.DataFrame]:
    """The sample and altered copies of its rows, by what is special about them."""
    random = np.random.default_rng(0)
    numeric = [name for name in layout.numbers if sample[name].dtype != pl.Boolean]
    sample = sample.cast(dict.fromkeys(numeric, pl.Float64))
    base = sample[np.arange(ROWS) % sample.height]

    def altered(choices: dict[str, list]) -> pl.DataFrame:
        """The share of altered cells rises from row to row, up to all of them."""
        shares, columns = np.linspace(0.05, 1, ROWS), []
        for name, values in choices.items():
            places = np.flatnonzero(random.random(ROWS) <= shares)
            drawn = [values[place] for place in random.integers(len(values), size=len(places))]
            columns.append(base[name].clone().scatter(places, pl.Series(drawn, dtype=base[name].dtype)))
        return base.with_columns(columns)

    levels = {name: [level or None for level in codes] for name, codes in layout.codes.items()}
    return {
        "training rows": sample,
        "missing values": altered({name: [None] for name in sample.columns}),
        "unseen categories": altered({name: ["Nëver SEEN ~ before"] for name in layout.categories + layout.texts}),
        "rare categories": altered(levels),
        "values on a threshold": altered({name: cuts[name].tolist() for name in numeric if name in cuts}),
        "outlying values": altered(dict.fromkeys(numeric, NUMBERS) | dict.fromkeys(layout.dates, DATES)),
    }


def agree(expected: Output, found: Output) -> bool:
    def close(wanted: np.ndarray | None, got: np.ndarray | None) -> bool:
        if wanted is None or got is None:
            return wanted is got
        typical = np.median(np.abs(wanted[np.isfinite(wanted)])) if expected.proba is None else 1
        return wanted.shape == got.shape and np.allclose(got, wanted, TOLERANCE, TOLERANCE * typical)

    return all(close(getattr(expected, part), getattr(found, part)) for part in ("values", "proba", "scores"))


def answers(ask: Ask, frame: pl.DataFrame) -> Output | None:
    """None where the rows are refused."""
    try:
        output = ask(frame)
    except ValueError:
        return None
    return output if np.isfinite(output.values if output.proba is None else output.proba).all() else None


def disagreement(pipeline: Ask, compiled: Ask, groups: dict[str, pl.DataFrame]) -> str | None:
    """The kind of rows on which the two differ, if any. Refusing the same rows is agreeing."""
    everything = pl.concat(groups.values())
    expected, found = answers(pipeline, everything), answers(compiled, everything)
    if expected and found and agree(expected, found):
        return None
    for kind, frame in groups.items():
        expected, found = answers(pipeline, frame), answers(compiled, frame)
        if not (agree(expected, found) if expected and found else expected is found):
            return kind
    return None
