"""`auto` beside AutoGluon and FLAML, on tables that it was not tuned on.

--quick: two tuning tables and tiny budgets.  --tuning: the tuning tables instead.  --large: 5,000,000 made-up rows.
"""

import io
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from auto_suite.tables import CLASSES, REPORTED, TUNING, Table
from common import NO_TELEMETRY, WORK, Server, markdown, peer, publish, service
from scipy.special import expit
from sklearn.metrics import log_loss, root_mean_squared_error

QUICK = "--quick" in sys.argv
OURS = {"auto 4 s": 4, "auto 10 s": 10}
AUTOGLUON = "autogluon", "autogluon.tabular[lightgbm,catboost,xgboost]==1.6.3"
FLAML = "flaml", "flaml[automl]==2.8.0"
BAGGED = "AutoGluon bagged 40 s"
PEERS = {
    "FLAML 20 s": (FLAML, "flaml", 20),
    "AutoGluon 20 s": (AUTOGLUON, "autogluon", 20),
    BAGGED: (AUTOGLUON, "autogluon_bagged", 40),
}


def loss(table: Table, test: pd.DataFrame, said: list, classes: list | None) -> float:
    if table.task != CLASSES:
        return root_mean_squared_error(test[table.target], np.ravel(said))
    shares = pd.DataFrame(said, columns=list(map(str, classes))).sort_index(axis=1)
    return log_loss(test[table.target].astype(str), shares.div(shares.sum(axis=1), axis=0), labels=shares.columns)


def train(server: Server, dataset: str, target: str, **spec) -> tuple[str, float]:
    """The model, and the seconds from submitting the job to its being stored."""
    started = time.perf_counter()
    return server.train(dataset, target, holdout=None, **spec), time.perf_counter() - started


def predict(server: Server, model: str, rows: pd.DataFrame) -> dict:
    reply = server.http.post("/predict", params={"model": model}, content=rows.to_csv(index=False))
    return reply.raise_for_status().json()


def request_ms(server: Server, model: str, rows: pd.DataFrame, repeats: int) -> float:
    """The median time of a JSON request, the Python client's own time included."""
    body = f'{{"rows":{rows.to_json(orient="records", date_format="iso")}}}'.encode()
    headers = {"Authorization": server.http.headers["Authorization"], "Content-Type": "application/json"}
    times = []
    with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
        for _ in range(repeats):
            started = time.perf_counter()
            connection.request("POST", f"/predict?model={model}", body, headers)
            reply = connection.getresponse()
            answer = reply.read()
            times.append(time.perf_counter() - started)
            assert reply.status == 200, answer
    return 1000 * statistics.median(times)


def run_peer(label: str, table: Table, folder: Path) -> dict:
    environment, name, seconds = PEERS[label]
    script = Path(__file__).parent / "auto_suite/peer.py"
    arguments = [name, 3 if QUICK else seconds, table.task, table.target, folder]
    unlimited = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [peer(*environment) / "python", "-W", "ignore", script, *map(str, arguments)]
    subprocess.run(command, check=True, env=unlimited | NO_TELEMETRY, cwd=folder)
    return json.loads((folder / f"{name}.json").read_text())


def measure(server: Server, table: Table) -> tuple[dict[str, tuple[float, float]], list[float]]:
    """Each contestant's test loss and seconds, and how quickly our last model answers."""
    training, test = table.split(WORK)
    dataset, results = server.upload(training), {}
    for label, budget in OURS.items():
        model, seconds = train(server, dataset, table.target, task=table.task, budget_s=budget / 4 if QUICK else budget)
        reply = predict(server, model, test)
        said = reply.get("probabilities") or reply["predictions"]
        results[label] = loss(table, test, said, reply.get("classes")), seconds
    rows = test.drop(columns=table.target).sample(1000, replace=True, random_state=0)
    latency = [request_ms(server, model, rows[:1], 200), request_ms(server, model, rows, 7)]
    with TemporaryDirectory() as folder:
        training.to_csv(Path(folder, "train.csv"), index=False)
        test.to_csv(Path(folder, "test.csv"), index=False)
        for label in PEERS:
            try:
                result = run_peer(label, table, Path(folder))
                results[label] = loss(table, test, result["said"], result["classes"]), result["seconds"]
            except subprocess.CalledProcessError:
                results[label] = np.nan, np.nan
    return results, latency


def change(ratio: float) -> str:
    return f"{ratio - 1:+.1%}"


def summary(losses: pd.DataFrame) -> str:
    """A table on which a peer failed is left out of the comparison with that peer."""
    best, (short, usual) = losses[list(PEERS)].min(axis=1), OURS
    pairs = [(short, BAGGED, losses[BAGGED]), *((usual, label, losses[label]) for label in reversed(PEERS))]
    rows = []
    for ours, label, theirs in [*pairs, (usual, "the best of the three on each table", best)]:
        ratios = (losses[ours] / theirs).dropna()
        mean, wins = statistics.geometric_mean(ratios), f"{(ratios < 1).sum()} of {len(ratios)}"
        rows.append([ours, label, change(mean), wins, f"{change(ratios.max())} ({ratios.idxmax()})"])
    return markdown(["fitserve", "against", "test loss, geometric mean", "tables won", "worst table"], rows)


def side_by_side(server: Server) -> None:
    tables = TUNING if "--tuning" in sys.argv else REPORTED
    tables = {name: TUNING[name] for name in ("attrition", "tweets")} if QUICK else tables
    results, latencies = {}, {}
    for name, table in tables.items():
        results[name], latencies[name] = measure(server, table)
        print(name, results[name], latencies[name], flush=True)
    losses = pd.DataFrame({name: {k: loss for k, (loss, _) in row.items()} for name, row in results.items()}).T
    rows = []
    for name, row in results.items():
        cells = [f"{value:.5g} ({seconds:.1f} s)" if value == value else "failed" for value, seconds in row.values()]
        winner = int(losses.loc[name].argmin())
        rows.append([name, *(f"**{cell}**" if place == winner else cell for place, cell in enumerate(cells))])
    speeds = [[name, f"{one:.2f}", f"{thousand:.0f}"] for name, (one, thousand) in latencies.items()]
    publish("auto.md", "peers", f"{markdown(['table', *losses], rows)}\n\n{summary(losses)}")
    publish("auto.md", "latency", markdown(["table", "one row, ms", "1,000 rows, ms"], speeds))


def made_up(rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Eight numbers and two categories, with the true chance of each row's class."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(8, rows)).round(3)
    shop, kind = random.integers(200, size=rows), random.integers(5, size=rows)
    odds = np.sin(2 * x[0]) + x[1] * x[2] + (x[3] > 0.5) * x[4] - 0.3 * x[5] ** 2
    odds += np.sin(shop) + 0.3 * (kind - 2) * x[6]
    frame = pd.DataFrame({f"x{place}": column for place, column in enumerate(x)})
    for name, codes in ("shop", shop), ("kind", kind):
        frame[name] = pd.Categorical.from_codes(codes, [f"{name}_{code}" for code in range(codes.max() + 1)])
    return frame.assign(sold=(random.random(rows) < expit(odds)).astype(int)), expit(odds)


def large(server: Server) -> None:
    rows, file = 100_000 if QUICK else 5_000_000, io.BytesIO()
    made_up(rows, 0)[0].to_parquet(file)
    dataset, (test, chances) = server.upload(file.getvalue()), made_up(100_000, 1)
    peak, finished = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not finished.wait(0.5):
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(process.memory_full_info().pss for process in server.descendants()))

    threading.Thread(target=watch, daemon=True).start()
    model, seconds = train(server, dataset, "sold")
    finished.set()
    spec, evaluation = server.model(model)["spec"], server.evaluation(model)
    members = spec["estimator"]["params"]["members"]
    figures = {
        "rows": f"{rows:,}",
        "default budget, s": f"{spec['budget_s']:.0f}",
        "submit to stored model, s": f"{seconds:.1f}",
        "peak memory of the job, GiB": f"{peak / 2**30:.1f}",
        "rows chosen on": f"{evaluation['details']['auto']['rows_chosen_on']:,}",
        "members, with the rows of each": ", ".join(
            f"{m['estimator']['kind']} {m['max_rows'] or rows:,}" for m in members
        ),
        "test log loss": f"{log_loss(test.sold, predict(server, model, test)['probabilities']):.4f}",
        "that of the true chances": f"{log_loss(test.sold, chances):.4f}",
        "that of the baseline": f"{log_loss(test.sold, np.full(len(test), chances.mean())):.4f}",
    }
    publish("auto.md", "large", markdown(["figure", "value"], figures.items()))


if __name__ == "__main__":
    with service() as running:
        train(running, running.upload(made_up(200, 0)[0]), "sold", budget_s=1)
        (large if "--large" in sys.argv else side_by_side)(running)
