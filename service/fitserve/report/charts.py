"""Charts as inline SVG, in which every label stays text."""

import io
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter

from fitserve.report.parts import Chart

BLUE, GREY, INK = "#2563a8", "#8a94a0", "#1f2933"
COLOURS = [BLUE, "#e07b28", "#2f9463", "#c8443c", "#8062b3", "#8c5e4a", "#d16ba5", "#5f6b78", "#a5a226", "#25a5b8"]
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fitserve",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ecf0",
    "legend.frameon": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}
WIDTH_INCHES, HEIGHT_INCHES = 4.8, 3.3
LONGEST_LABEL, MOST_NAMED_SERIES, MOST_MARKERS = 32, len(COLOURS), 20
Points = tuple[Sequence[Any] | np.ndarray, Sequence[Any] | np.ndarray]

# The library's settings belong to the whole process.
drawing = threading.Lock()


def short(label: Any, longest: int = LONGEST_LABEL) -> str:
    text = " ".join(str(label).split())
    return text if len(text) <= longest else text[: longest - 1] + "…"


def chart(
    title: str,
    draw: Callable[[Axes], Any],
    x: str = "",
    y: str = "",
    caption: str = "",
    height: float = HEIGHT_INCHES,
    wide: bool = False,
) -> Chart:
    """Any chart: `draw` is given the axes. `x` and `y` name them."""
    svg = io.StringIO()
    # A glyph that the library's font lacks is a warning, but it is the browser that draws the text.
    with drawing, matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        figure = Figure((WIDTH_INCHES * (1 + wide), height), layout="constrained")
        axes = figure.add_subplot(xlabel=short(x, 60), ylabel=short(y, 45))
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value, 12) + 0:,.8g}"))
        axes.locator_params(axis="x", nbins=5 * (1 + wide))
        draw(axes)
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    text = svg.getvalue()
    return Chart(title, Markup(text[text.index("<svg") :]), caption, wide)


def name_series(axes: Axes, handles: list[Any], names: Sequence[Any]) -> None:
    if 1 < len(handles) <= MOST_NAMED_SERIES:
        beside: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)} if len(handles) > 3 else {}
        axes.legend(handles, [short(name) for name in names], handlelength=1.2, **beside)


def words_along(axes: Axes, places: Any, words: Any) -> None:
    """Label the x axis, on a slant where the words would collide."""
    names = [short(word, 18) for word in words]
    crowded = len(names) * max(map(len, names)) > 10 * axes.figure.bbox.width / axes.figure.dpi
    axes.set_xticks(places, names, rotation=40 * crowded, ha="right" if crowded else "center")


def guide_line(axes: Axes, guide: Points | None) -> None:
    if guide is not None:
        axes.plot(*guide, color=GREY, linestyle="--", linewidth=1)


def lines(
    title: str, series: Mapping[Any, Points], guide: Points | None = None, unit_square: bool = False, **options: Any
) -> Chart:
    """A line for each named series, and a dashed `guide`. Words as x are spaced evenly. Options go to `chart`."""

    def draw(axes: Axes) -> None:
        guide_line(axes, guide)
        drawn = []
        for x, y in series.values():
            worded = len(x) > 0 and isinstance(x[0], str | bool)
            style = "o:" if worded else "o-" if len(x) <= MOST_MARKERS and len(series) <= 3 else "-"
            drawn += axes.plot(range(len(x)) if worded else x, np.array(y, float), style, markersize=4)
            if worded:
                step = -(-len(x) // MOST_MARKERS)
                words_along(axes, range(0, len(x), step), x[::step])
        if unit_square:
            axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        name_series(axes, drawn, list(series))

    return chart(title, draw, **options)


def scatter(title: str, series: Mapping[Any, Points], guide: Points | None = None, **options: Any) -> Chart:
    """A cloud for each named series. Each point adds about 150 bytes to the page."""

    def draw(axes: Axes) -> None:
        drawn = [axes.plot(x, y, "o", markersize=3.2, markeredgewidth=0, alpha=0.55)[0] for x, y in series.values()]
        guide_line(axes, guide)
        name_series(axes, drawn, list(series))

    return chart(title, draw, **options)


def bars(
    title: str, names: Sequence[Any], values: Sequence[float], errors: Sequence[float] | None = None, **options: Any
) -> Chart:
    """A horizontal bar for each name, the first at the top."""

    def draw(axes: Axes) -> None:
        axes.barh(range(len(names)), values, 0.65, xerr=errors, error_kw={"ecolor": INK, "elinewidth": 1})
        axes.set_yticks(range(len(names)), [short(name) for name in names])
        axes.invert_yaxis()
        axes.grid(False, axis="y")

    options.setdefault("height", max(1.6, 0.8 + 0.22 * len(names)))
    return chart(title, draw, **options)
