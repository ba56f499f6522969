"""Times the everyday actions through HTTP, the client and the command line."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common import markdown, publish, service

from fitserve import Client
from support import FITSERVE, FLAT_FEATURES, KEY, as_records, body, flats, unique

SPEC = {"features": FLAT_FEATURES, "estimator": "ridge"}


def timed(action, runs=5):
    seconds = []
    for _ in range(runs):
        started = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - started)
    return f"{median(seconds) * 1000:,.{0 if median(seconds) > 0.01 else 1}f} ms"


def actions(server, client, command, file, rows):
    """For each action, the same thing through the three interfaces."""
    content, frame, http = file.read_bytes(), flats(rows), server.http
    model = client.train(file, "rent", name=unique(), **SPEC)
    named, csv = {"model": model.ref}, {"Accept": "text/csv"}
    yield (
        "upload and train ridge, 5 folds",
        lambda: server.train(server.upload(content), "rent", **SPEC),
        lambda: client.train(frame, "rent", name=unique(), **SPEC),
        command("train", file, "--target", "rent", "--spec", file.with_name("spec.json")),
    )
    yield (
        "predict",
        lambda: http.post("/predict", params=named, content=content, headers=csv).raise_for_status(),
        lambda: model.predict(frame),
        command("predict", model.ref, file),
    )
    yield (
        "score labelled rows",
        lambda: body(http.post("/evaluate", params=named, content=content)),
        lambda: model.score(frame),
        command("evaluate", model.ref, file),
    )
    yield (
        "report",
        lambda: http.get(f"/models/{model.ref}/report").raise_for_status(),
        lambda: model.save_report(file.with_name("report.html")),
        command("report", model.ref, "-o", file.with_name("report.html")),
    )


def main():
    with service() as server, Client(server.url, KEY) as client, TemporaryDirectory() as folder:

        def command(*arguments, program=FITSERVE):
            return lambda: subprocess.run([*program, *arguments], env=server.env, capture_output=True, check=True)

        Path(folder, "spec.json").write_text(json.dumps(SPEC))
        lines = []
        for rows in 200, 2000 if "--quick" in sys.argv else 200_000:
            flats(rows).to_csv(file := Path(folder, "flats.csv"), index=False)
            for name, *ways in actions(server, client, command, file, rows):
                lines.append([name, f"{rows:,}", *(timed(way, 5 if rows == 200 else 3) for way in ways)])
        model, row = client.model("flats"), as_records(flats(10))[:1]
        one = timed(lambda: server.predict("flats", row), 200), timed(lambda: model.predict(row), 200)
        lines.append(["predict from JSON", 1, *one, ""])
        start = command("-c", "from fitserve import Client", program=[sys.executable])
        lines.append(["import the client; `--help`", "", "", timed(start), timed(command("--help"))])
    publish("client.md", "interfaces", markdown(["action", "rows", "HTTP", "client", "command line"], lines))


if __name__ == "__main__":
    main()
