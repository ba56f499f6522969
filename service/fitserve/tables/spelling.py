"""Settling what `1,234` and `03/04/2024` mean in one file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitserve.tables.column import Cells
from fitserve.tables.dates import dayfirst_shown
from fitserve.tables.numbers import decimal_shown
from fitserve.tables.source import Batch, Reading, is_text

CLUES: dict[str, Callable[[Iterable[str]], set[Any]]] = {"decimal": decimal_shown, "dayfirst": dayfirst_shown}
ADVICE = {"decimal": "`decimal=.` or `decimal=,`", "dayfirst": "`dayfirst=true` or `dayfirst=false`"}
SAMPLE_CELLS = 200_000


def clues_in(question: str, array: Any) -> set[Any]:
    return CLUES[question](array.drop_null().unique().to_pylist()) if is_text(array) else set()


@dataclass
class Spelling:
    """`question` is always the name of the override that answers it."""

    reading: Reading
    first: Batch
    whole_column: Callable[[str], Iterator[Any]] = lambda name: iter(())
    """Reads a column again from the start, where the file comes in batches."""
    shown: dict[tuple[str, str], set[Any]] = field(default_factory=lambda: defaultdict(set))
    assumed: dict[tuple[str, str], tuple[Any, str]] = field(default_factory=dict)
    elsewhere: dict[str, set[Any]] = field(default_factory=dict)

    def in_other_columns(self, question: str) -> set[Any]:
        if question not in self.elsewhere:
            columns = self.first.columns.values()
            rows = min(1000, SAMPLE_CELLS // len(columns))
            self.elsewhere[question] = set().union(*(clues_in(question, array[:rows]) for array in columns))
        return self.elsewhere[question]

    def from_the_file(self, question: str, doubt: str, trained: str | None) -> set[Any]:
        """What the rest of the file and common use suggest, for a column that gives nothing away."""
        others, form = self.in_other_columns(question), self.reading.form
        if question == "dayfirst":
            return {True} if "." in doubt[:3] else others
        if "," in doubt:
            return others
        if trained == ",":
            return others if others == {","} else set()
        if form.delimiter == ";":
            return others
        if "," not in others:
            return {"."}
        return set() if form.delimiter == "," or form.format == "json" else others

    def settle(
        self, question: str, cells: Cells, shown: set[Any], doubtful: np.ndarray, trained: str | None = None
    ) -> Any:
        """The reading of a column's doubtful cells. `shown` has the readings that its other cells need."""
        key, given = (question, cells.name), getattr(self.reading.options, question)
        own = self.shown[key] = self.shown[key] | shown
        if key not in self.assumed and doubtful.any():
            answers = {given} if given is not None else own
            answers = answers or self.from_the_file(question, cells.stated[int(doubtful.argmax())], trained)
            if len(answers) != 1 and not own:
                answers = next(
                    filter(None, (clues_in(question, part) for part in self.whole_column(cells.name))), set()
                )
            if len(answers) != 1:
                raise cells.fault(f"has {cells.quote(doubtful)}, which reads in two ways. Give {ADVICE[question]}")
            self.assumed[key] = next(iter(answers)), cells.quote(doubtful)
        answer, doubt = self.assumed.get(key, (next(iter(own)) if len(own) == 1 else given, ""))
        if doubt and own and (answer not in own if given is not None else own != {answer}):
            cause = f"`{question}` contradicts" if given is not None else "show another spelling"
            raise cells.fault(f"has {doubt}, which reads in two ways, and others that {cause}. Give {ADVICE[question]}")
        if answer is not None and getattr(self.reading.form, question) in (None, "."):
            setattr(self.reading.form, question, answer)
        return answer
