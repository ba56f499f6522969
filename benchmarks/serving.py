"""Latency and throughput beside MLServer, BentoML, MLflow and plain FastAPI, and the time for a large file.

Needs Linux, two cores and `wrk`. Each server runs on one core, and `wrk` on another.
"""

import argparse
import io
import json
import subprocess
import time
from contextlib import closing, suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import joblib
import numpy as np
import pandas as pd
from common import ROOT, WORK, markdown, publish
from matplotlib import rc_context
from matplotlib.figure import Figure
from serving_suite.servers import HERE, SERVERS, Target, on_core
from serving_suite.tables import ESTIMATORS, SHAPES, generate, plain_pipeline

from support import Server, until

PAGE, CHART = "serving.md", ROOT / "docs/images/serving.svg"
CONNECTIONS = 64
COLOURS = "#d9480f", "0.25", "0.45", "0.62", "0.8"
COLUMNS = "one row, median ms", "one row, p99 ms", "one row, requests/s", "1,000 rows, median ms"


@dataclass(frozen=True)
class Result:
    median_ms: float
    p99_ms: float
    rate: float
    batch_ms: float


def train(server: Server, folder: Path, shapes: list[str], scale: float) -> list[str]:
    """Train each model, and leave its plain pipeline in the folder for the peers."""
    models = []
    for shape in shapes:
        table = generate(shape, int(SHAPES[shape][0] * scale))
        dataset = server.upload(table)
        for name, kind in ESTIMATORS.items():
            model = f"{shape}_{name}"
            server.train(dataset, "label", name=model, estimator=kind, cv=None, holdout=None)
            artifact = joblib.load(io.BytesIO(server.http.get(f"/models/{model}/artifact").content))
            joblib.dump(plain_pipeline(artifact, table.drop(columns="label")), folder / f"{model}.joblib")
            print(f"Trained {model}: {server.model(model)['details']['serving']}", flush=True)
            models.append(model)
    return models


def large_file(server: Server, folder: Path, rows: int) -> str:
    source, theirs, ours = folder / "large.csv", folder / "theirs.csv", folder / "ours.csv"
    generate("narrow", rows, seed=2).drop(columns="label").to_csv(source, index=False)
    lines = []
    for name in ESTIMATORS:
        model = f"narrow_{name}"
        pipeline, started = joblib.load(folder / f"{model}.joblib"), time.perf_counter()
        expected = pipeline.predict_proba(pd.read_csv(source))
        pd.DataFrame(expected).to_csv(theirs, index=False)
        script_s, started = time.perf_counter() - started, time.perf_counter()
        with source.open("rb") as file:
            reply = server.http.post("/predict", params={"model": model}, content=file, headers={"Accept": "text/csv"})
        ours.write_bytes(reply.raise_for_status().content)
        service_s = time.perf_counter() - started
        np.testing.assert_allclose(pd.read_csv(ours)["probability_yes"], expected[:, 1], atol=1e-9)
        lines.append([name, f"{service_s:.2f}", f"{script_s:.2f}", f"{script_s / service_s:.1f}x"])
    header = [f"{rows:,} rows", "fitserve over HTTP, s", "`read_csv` + `predict_proba` + `to_csv`, s", "lead"]
    return markdown(header, lines)


def wrk(url: str, target: Target, body: Path, connections: int, seconds: int) -> dict[str, float]:
    headers = [f"-H{name}: {value}" for name, value in ({"Content-Type": "application/json"} | target.headers).items()]
    load = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", HERE / "report.lua", *headers]
    with on_core(1):
        printed = subprocess.run(["wrk", *load, url, "--", body], check=True, capture_output=True, text=True).stdout
    figures = json.loads(printed.splitlines()[-1])
    # A server may shed load, and is then credited with what it answered. On one connection nothing may fail.
    if connections == 1 and (figures["errors"] or not figures["rate"]):
        raise RuntimeError(f"{url} failed:\n{printed}")
    return figures


def measure(target: Target, folder: Path, seconds: int) -> Result:
    rows = generate(target.model.partition("_")[0], 1000, seed=1).drop(columns="label")
    expected = joblib.load(folder / f"{target.model}.joblib").predict_proba(rows)
    bodies = {count: folder / f"{count}.json" for count in (1, len(rows))}
    for count, path in bodies.items():
        path.write_text(json.dumps(target.body(rows.head(count)), separators=(",", ":")))

    def right_answer(url: str, count: int) -> bool:
        """Also waits for a server that is still loading, or still working through an earlier run's requests."""
        with suppress(httpx.TransportError):
            headers = {"Content-Type": "application/json"} | target.headers
            reply = httpx.post(url, content=bodies[count].read_bytes(), headers=headers, timeout=120, trust_env=False)
            if reply.status_code not in (400, 404, 429, 503):
                found = target.probabilities(reply.raise_for_status().json())
                np.testing.assert_allclose(np.reshape(found, (-1, 2)), expected[:count], atol=1e-9)
                return True
        return False

    def run(url: str, count: int, connections: int) -> dict[str, float]:
        until(lambda: right_answer(url, count))
        return wrk(url, target, bodies[count], connections, seconds)

    batch, alone = run(target.url, len(rows), 1), run(target.url, 1, 1)
    if target.batched_url:
        run(target.batched_url, 1, CONNECTIONS)  # Adaptive batching needs some traffic to settle.
    # Batching helps throughput and hurts latency, so a server that has it is credited with the better of each.
    rate = max(alone["rate"], run(target.batched_url or target.url, 1, CONNECTIONS)["rate"])
    return Result(alone["median_ms"], alone["p99_ms"], rate, batch["median_ms"])


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def side_by_side(results: dict[str, dict[str, Result]], shape: str) -> str:
    lines = []
    for name in ESTIMATORS:
        by_server = {server: astuple(result) for server, result in results[f"{shape}_{name}"].items()}
        lines += [[name, server, *map(figure, figures)] for server, figures in by_server.items()]
        ours = np.array(by_server.pop("fitserve"))
        ratios = np.array(list(by_server.values())) / ours
        ratios[:, 2] = 1 / ratios[:, 2]
        lines.append([name, "**lead over the best**", *(f"**{ratio:.1f}x**" for ratio in ratios.min(axis=0))])
    return markdown(["model", "server", *COLUMNS], lines)


def draw(results: dict[str, dict[str, Result]], shapes: list[str], path: Path) -> None:
    chart = Figure((11, 3.2 * len(shapes)), layout="constrained")
    for shape, axes in zip(shapes, chart.subplots(len(shapes), 3, squeeze=False, sharey=True), strict=True):
        for plot, column in zip(axes, (0, 2, 3), strict=True):
            for place, server in enumerate(results[f"{shape}_logistic"]):
                values = [astuple(results[f"{shape}_{name}"][server])[column] for name in ESTIMATORS]
                bars = plot.barh(np.arange(3) + 0.17 * (place - 2), values, 0.16, label=server, color=COLOURS[place])
                plot.bar_label(bars, list(map(figure, values)), padding=2, fontsize=7)
            plot.set_title(f"{shape.capitalize()} table: {COLUMNS[column]}", fontsize=10, loc="left")
            plot.set(yticks=range(3), yticklabels=list(ESTIMATORS), ylim=(2.5, -0.5), xticks=[], xmargin=0.15)
            plot.spines[["top", "right", "bottom"]].set_visible(False)
    chart.legend(*plot.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    path.parent.mkdir(exist_ok=True)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "serving"}):
        chart.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small models, the narrow table and one-second runs")
    parser.add_argument("--publish", action="store_true", help="write the tables and the chart into the manual")
    parser.add_argument("--peers", nargs="+", choices=list(SERVERS)[1:], default=list(SERVERS)[1:])
    given = parser.parse_args()
    shapes, results = ["narrow"] if given.quick else list(SHAPES), dict[str, dict[str, Result]]()
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with Server(folder) as server:
            models = train(server, folder, shapes, 0.05 if given.quick else 1)
            publish(PAGE, "large-file", large_file(server, folder, 20_000 if given.quick else 1_000_000))
        for name in "fitserve", *given.peers:
            with closing(SERVERS[name](folder, models)) as targets:
                for target in targets:
                    result = measure(target, folder, 1 if given.quick else 2)
                    results.setdefault(target.model, {})[name] = result
                    print(name, target.model, *map(figure, astuple(result)), flush=True)
    for shape in shapes:
        publish(PAGE, shape, side_by_side(results, shape))
    draw(results, shapes, CHART if given.publish else WORK / CHART.name)


if __name__ == "__main__":
    main()
