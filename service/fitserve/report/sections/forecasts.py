"""A forecaster's series, with its backtests and what it expects next."""

from typing import Any

import numpy as np
import orjson
from matplotlib import dates
from matplotlib.axes import Axes

from fitserve.learning.forecasting.results import CHART_COVERAGE, CHARTS
from fitserve.report import charts
from fitserve.report.parts import Chart, Section, Subject


def series_chart(series: dict[str, Any], subject: Subject) -> Chart:
    spec, past = subject.model.spec, len(series["past"])
    times = np.array(series["times"]).astype("datetime64[us]" if series["dated"] else float)

    def draw(axes: Axes) -> None:
        marker = "." if len(times) - past < 4 else ""
        axes.plot(times[:past], np.array(series["past"], float), color=charts.INK, linewidth=1, label="Actual")
        axes.plot(
            times[:past],
            np.array(series["tested"], float),
            marker=marker,
            color=charts.COLOURS[1],
            linewidth=1.2,
            label="Backtests",
        )
        axes.plot(times[past:], series["forecast"], marker=marker, color=charts.BLUE, linewidth=1.8, label="Forecast")
        if series["band"]:
            low, high = np.array(series["band"]).T
            axes.fill_between(
                times[past:], low, high, color=charts.BLUE, alpha=0.18, label=f"{CHART_COVERAGE:.0%} interval"
            )
        if series["dated"]:
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(axes.xaxis.get_major_locator()))
        else:
            axes.xaxis.set_major_formatter("{x:.10g}")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0)

    title = f"{spec.group}: {charts.short(series['name'])}" if spec.group else "The series and its forecast"
    caption = "The forecast leaves out what the features will add or take away." if spec.features else ""
    return charts.chart(title, draw, str(spec.order_by), str(spec.target), caption, height=2.9, wide=True)


def forecasts(subject: Subject) -> Section | None:
    if (content := subject.file(CHARTS)) is None:
        return None
    drawn, details = orjson.loads(content), subject.evaluation.details
    seasons = " and ".join(map(str, details["seasons"]))
    text = f"A step is {details['step']}. " + (f"Seasons of {seasons} steps were looked for. " if seasons else "")
    text += "The baseline repeats the last " + ("season." if seasons else "value.")
    if details["series"] > len(drawn):
        text += f" These are the largest {len(drawn)} of {details['series']:,} series."
    return Section(20, "Forecast", [series_chart(series, subject) for series in drawn], text)


SECTIONS = [forecasts]
