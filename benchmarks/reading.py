"""Uploads and batch scoring over HTTP, beside pandas and scikit-learn in one process.

python benchmarks/reading.py [--quick] [--publish]
"""

import io
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import joblib
import numpy as np
import pandas as pd
import psutil
from common import markdown, publish, service

from support import Server, body, flats, unique

QUICK = "--quick" in sys.argv
SCALE = 20 if QUICK else 1
MB = 10**6
MODELS = {"logistic": "logistic", "histogram boosting": "hist_gradient_boosting"}


def people(rows: int) -> pd.DataFrame:
    """Five columns of numbers, seven of categories, a flag, a timestamp and a label."""
    random, frame = np.random.default_rng(1), flats(rows).drop(columns=["band"])
    for levels in 2, 5, 8, 16, 40, 90:
        frame[f"kind_{levels}"] = random.choice([f"level-{level}" for level in range(levels)], rows)
    return frame.assign(weight=random.integers(10_000, 900_000, rows), share=random.random(rows).round(6))


def repeat(path: Path, text: str, times: float) -> Path:
    """A file with one header and the rows `times` over."""
    header, _, rows = text.encode().partition(b"\n")
    with path.open("wb") as file:
        file.write(header + b"\n")
        for _ in range(int(times)):
            file.write(rows)
        file.write(rows[: rows.rfind(b"\n", 0, int(len(rows) * (times % 1))) + 1])
    return path


def pieces(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(2**20), b"")


def sending(path: Path, **headers: str) -> dict[str, Any]:
    return {"content": pieces(path), "headers": headers | {"Content-Length": str(path.stat().st_size)}}


def timed(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def watched(server: Server, work: Callable[[], Any], model: str) -> tuple[float, float, float, list[float]]:
    """Seconds, the server's memory before and at its peak, and the seconds of each prediction made meanwhile."""
    process, done, waits = psutil.Process(server.process.pid), threading.Event(), []
    memory, example = [process.memory_info().rss], server.model(model)["example"]

    def sample() -> None:
        while not done.wait(0.01):
            memory.append(process.memory_info().rss)

    def ask() -> None:
        with httpx.Client(base_url=server.url, headers=server.http.headers, timeout=300, trust_env=False) as http:
            while not done.wait(0.05):
                waits.append(timed(lambda: body(http.post("/predict", params={"model": model}, json=example))))

    threads = [threading.Thread(target=target) for target in (sample, ask)]
    for thread in threads:
        thread.start()
    try:
        seconds = timed(work)
    finally:
        done.set()
        for thread in threads:
            thread.join()
    return seconds, memory[0] / MB, max(memory) / MB, waits or [0.0]


def train(server: Server, estimator: str) -> str:
    model = server.train(people(20_000 // SCALE), "dear", exclude=["rent"], estimator=estimator, cv=None)
    server.predict(model, server.model(model)["example"]["rows"])
    return model


def upload(label: str, path: Path, **pandas_options: Any) -> list[str]:
    """On a fresh server, whose memory no earlier file has raised. Without options, pandas is not run."""

    def over_http() -> None:
        body(server.http.post("/datasets", params={"name": unique()}, **sending(path)))

    def with_pandas() -> None:
        frame = pd.read_csv(path, **pandas_options)
        frame.describe()
        frame.to_parquet(path.with_suffix(".parquet"))

    with service() as server:
        model = train(server, "logistic")
        seconds, idle, peak, waits = watched(server, over_http, model)
    size, theirs = path.stat().st_size / MB, timed(with_pandas) if pandas_options else None
    row = [label, f"{size:,.0f}", f"{seconds:.1f}", f"{theirs:.1f}" if theirs else "not run"]
    row += [f"{peak - idle:,.0f}", f"{peak:,.0f}", f"{statistics.median(waits) * 1000:.0f} / {max(waits) * 1000:,.0f}"]
    print(*row, sep=" | ", flush=True)
    return row


def uploads(folder: Path, frame: pd.DataFrame) -> str:
    path, rows = folder / "table.csv", []
    plain, german = frame.to_csv(index=False), frame.to_csv(index=False, sep=";", decimal=",")
    for label, text, size, options in (
        ("15 mixed columns", plain, 200, {"sep": ","}),
        ("the same with decimal commas", german, 200, {"sep": ";", "decimal": ","}),
        ("15 mixed columns", plain, 2000, {}),
    ):
        rows.append(upload(label, repeat(path, text, size * MB / SCALE / len(text)), **options))
    for columns in 2000 // SCALE, 20_000 // SCALE:
        text = pd.DataFrame(np.random.default_rng(2).normal(size=(100, columns)).round(4)).add_prefix("c")
        rows.append(upload(f"{columns:,} number columns", repeat(path, text.to_csv(index=False), 5), sep=","))
    header = ["file", "MB", "fitserve, s", "pandas, s", "added memory, MB", "peak memory, MB"]
    return markdown([*header, "`/predict` meanwhile, median / worst ms"], rows)


def score(server: Server, label: str, model: str, path: Path, rows: int, compare: bool) -> list[str]:
    ours, theirs = path.with_name("ours.csv"), path.with_name("theirs.csv")
    artifact = joblib.load(io.BytesIO(server.http.get(f"/models/{model}/artifact").content))

    def over_http() -> None:
        request: dict[str, Any] = {"params": {"model": model}} | sending(path, Accept="text/csv")
        with server.http.stream("POST", "/predict", **request) as reply, ours.open("wb") as file:
            file.writelines(reply.raise_for_status().iter_bytes())

    def in_process() -> None:
        pd.DataFrame(artifact.predict_proba(pd.read_csv(path))).to_csv(theirs, index=False)

    seconds, idle, peak, _ = watched(server, over_http, model)
    other = f"{timed(in_process):.1f}" if compare else "not run"
    if compare:
        np.testing.assert_allclose(pd.read_csv(ours).iloc[:, 1:], pd.read_csv(theirs), atol=1e-9)
    row = [
        label,
        f"{rows:,}",
        f"{path.stat().st_size / MB:,.0f}",
        f"{seconds:.1f}",
        other,
        f"{peak - idle:,.0f}",
        f"{peak:,.0f}",
    ]
    print(*row, sep=" | ", flush=True)
    return row


def scoring(folder: Path, frame: pd.DataFrame) -> str:
    text, rows = frame.to_csv(index=False), []
    with service() as server:
        for label, times in ("logistic", 5), ("logistic", 25), ("histogram boosting", 5):
            path = repeat(folder / "rows.csv", text, times)
            rows.append(score(server, label, train(server, MODELS[label]), path, times * len(frame), times == 5))
    header = ["model", "rows", "MB", "fitserve, s", "in one process, s", "added memory, MB", "peak memory, MB"]
    return markdown(header, rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        table = people(200_000 // SCALE)
        publish("tables.md", "scoring", scoring(Path(scratch), table))
        publish("tables.md", "uploads", uploads(Path(scratch), table))
