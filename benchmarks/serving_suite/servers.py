"""How each server is started at its best settings, asked and read."""

import json
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
from common import NO_TELEMETRY, peer

from support import KEY, Server, until, unused_port

HERE = Path(__file__).parent
SAME_LIBRARIES = [f"{name}=={version(name)}" for name in ("scikit-learn", "pandas", "numpy")]
QUICK_HTTP = "httptools", "uvloop"
UVICORN = "-m", "uvicorn", "--no-access-log", "--log-level", "warning", "--host", "127.0.0.1", "--port"
SAVE_FOR_MLFLOW = """
import sys, joblib, mlflow.sklearn
for name in sys.argv[1:]:
    mlflow.sklearn.save_model(
        joblib.load(f"{name}.joblib"), f"mlflow-{name}", serialization_format="pickle",
        pip_requirements=[], pyfunc_predict_fn="predict_proba",
    )
"""


@dataclass(frozen=True)
class Target:
    """One model on a running server."""

    model: str
    url: str
    body: Callable[[pd.DataFrame], Any]
    probabilities: Callable[[Any], Any]
    batched_url: str | None = None
    """The same model with adaptive batching."""
    headers: dict[str, str] = field(default_factory=dict)


def as_rows(frame: pd.DataFrame) -> dict[str, Any]:
    return {"rows": frame.to_dict("records")}


@contextmanager
def on_core(place: int) -> Iterator[None]:
    """Processes that are started in the block stay on one core."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {sorted(allowed)[place]})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@contextmanager
def running(command: Sequence[Any], folder: Path, port: int, **variables: str) -> Iterator[str]:
    def listening() -> bool:
        assert process.poll() is None, (folder / "peer.log").read_text()[-3000:]
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    env = os.environ | NO_TELEMETRY | {"PYTHONPATH": str(HERE), "OMP_NUM_THREADS": "1"} | variables
    with on_core(0), (folder / "peer.log").open("w") as log:
        process = subprocess.Popen(list(map(str, command)), cwd=folder, env=env, stdout=log, stderr=log)
    try:
        until(listening, 240)
        yield f"http://127.0.0.1:{port}"
    finally:
        children = []
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(process.pid).children(recursive=True)
        for member in process, *children:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def fitserve(folder: Path, models: list[str]) -> Iterator[Target]:
    with on_core(0):
        server = Server(folder).__enter__()
    try:
        for model in models:
            url, headers = f"{server.url}/predict?model={model}", {"Authorization": f"Bearer {KEY}"}
            yield Target(model, url, as_rows, lambda reply: reply["probabilities"], headers=headers)
    finally:
        server.kill()


def fastapi(folder: Path, models: list[str]) -> Iterator[Target]:
    port = unused_port()
    with running([sys.executable, *UVICORN, port, "fastapi_app:app"], folder, port) as url:
        for model in models:
            yield Target(model, f"{url}/{model}", as_rows, lambda reply: reply)


def as_tensors(frame: pd.DataFrame) -> dict[str, Any]:
    words = {"datatype": "BYTES", "parameters": {"content_type": "str"}}
    inputs = [
        {"name": name, "shape": [len(frame), 1], "data": column.tolist()}
        | ({"datatype": "FP64"} if column.dtype == float else words)
        for name, column in frame.items()
    ]
    return {"parameters": {"content_type": "pd"}, "inputs": inputs, "outputs": [{"name": "predict_proba"}]}


def mlserver(folder: Path, models: list[str]) -> Iterator[Target]:
    programs = peer("mlserver", "mlserver==1.7.1", "mlserver-sklearn==1.7.1", *QUICK_HTTP, *SAME_LIBRARIES)
    port, repository = unused_port(), folder / "mlserver"
    for model in models:
        for name, batching in (model, {}), (f"{model}_batched", {"max_batch_size": 32, "max_batch_time": 0.005}):
            (repository / name).mkdir(parents=True)
            settings = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel", **batching}
            settings["parameters"] = {"uri": str(folder / f"{model}.joblib")}
            (repository / name / "model-settings.json").write_text(json.dumps(settings))
    settings = {"parallel_workers": 0, "debug": False, "metrics_endpoint": None, "gzip_enabled": False}
    ports = {"host": "127.0.0.1", "http_port": port, "grpc_port": unused_port(), "metrics_port": unused_port()}
    (repository / "settings.json").write_text(json.dumps(settings | ports))
    with running([programs / "mlserver", "start", repository], folder, port) as url:
        for model in models:
            direct, batched = (f"{url}/v2/models/{name}/infer" for name in (model, f"{model}_batched"))
            yield Target(model, direct, as_tensors, lambda reply: reply["outputs"][0]["data"], batched)


def bentoml(folder: Path, models: list[str]) -> Iterator[Target]:
    programs, port = peer("bentoml", "bentoml==1.4.40", *QUICK_HTTP, *SAME_LIBRARIES), unused_port()
    shutil.copy(HERE / "bentoml_app.py", folder)
    command = [programs / "bentoml", "serve", "bentoml_app:Models", "--host", "127.0.0.1", "--port", port]
    with running(command, folder, port, BENTOML_HOME=str(folder / "bentoml")) as url:
        for model in models:
            yield Target(model, f"{url}/{model}", as_rows, lambda reply: reply, f"{url}/{model}_batched")


def mlflow(folder: Path, models: list[str]) -> Iterator[Target]:
    """The application that `mlflow models serve` starts, here without its access log. It holds one model."""
    python = peer("mlflow", "mlflow==3.19.0", *QUICK_HTTP, *SAME_LIBRARIES) / "python"
    save = [python, "-c", SAVE_FOR_MLFLOW, *models]
    subprocess.run(save, cwd=folder, env=os.environ | NO_TELEMETRY, check=True, capture_output=True)
    for model in models:
        port, path = unused_port(), {"__pyfunc_model_path__": str(folder / f"mlflow-{model}")}
        with running([python, *UVICORN, port, "mlflow.pyfunc.scoring_server.app:app"], folder, port, **path) as url:
            yield Target(
                model,
                f"{url}/invocations",
                lambda frame: {"dataframe_split": frame.to_dict("split", index=False)},
                lambda reply: reply["predictions"],
            )


SERVERS = {"fitserve": fitserve, "MLServer": mlserver, "BentoML": bentoml, "MLflow": mlflow, "FastAPI": fastapi}
