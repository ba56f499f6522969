"""Faults of a service that runs by itself, on SQLite and a folder."""

import json
import os
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from fitserve.settings import MIB
from parts import fitting
from support import ENDLESS, FITSERVE, KEY, Server, alive, body, flats, part, problem, program, until

RIDGE = {"estimator": "ridge", "cv": None}


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lone")
    server = Server(
        folder, job_memory_bytes=400 * MIB, log_format="json", log_level="info", cores=2, max_json_bytes=MIB
    )
    with TemporaryDirectory() as short_path:
        server.env["TMPDIR"] = short_path
        with server:
            server.table = server.upload(flats())
            yield server


def logged(server):
    return [json.loads(line) for line in server.log.read_text().splitlines() if line.startswith("{")]


def scratch_files(server):
    return [path for path in server.data_dir.glob("run/*/**/*") if path.is_file()]


def test_the_log_has_request_ids_and_neither_keys_nor_values(lone):
    model = lone.train(lone.table, "rent", features=["area"], **RIDGE)
    rows = {"rows": [{"area": "confidential"}]}
    reply = lone.http.post(f"/predict?model={model}", json=rows, headers={"X-Request-Id": "mine-1"})
    assert reply.headers["x-request-id"] == "mine-1"
    (line,) = until(lambda: [line for line in logged(lone) if line.get("request_id") == "mine-1"])
    assert (line["path"], line["status"]) == ("/predict", 422)
    assert lone.http.get("/health").headers["x-request-id"] != lone.http.get("/health").headers["x-request-id"]
    assert any(line["message"] == "Job queued" and line["request_id"] for line in logged(lone))
    assert KEY not in lone.log.read_text() and "confidential" not in lone.log.read_text()


def test_a_client_gone_mid_upload_leaves_nothing(lone):
    head = f"POST /datasets?name=half HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEY}\r\nX-Request-Id: gone\r\n"
    with socket.create_connection(("127.0.0.1", lone.http.base_url.port)) as client:
        client.sendall(f"{head}Content-Length: 90000000\r\n\r\na,b\n".encode() + b"1,2\n" * 5_000_000)
    lines = until(lambda: [line for line in logged(lone) if line.get("request_id") == "gone"])
    assert [line["level"] for line in lines] == ["info"]
    problem(lone.http.get("/datasets/half"), 404)
    until(lambda: not scratch_files(lone))


def test_json_past_a_limit_is_refused_whether_or_not_its_length_is_told(lone):
    assert "1,048,576" in problem(lone.http.post("/train", content=b" " * (MIB + 1)), 413)
    problem(lone.http.post("/train", content=(b" " * 1024 for _ in range(1025))), 413)
    assert "32 deep" in problem(lone.http.post("/train", content="[" * 33 + "]" * 33), 422)
    problem(lone.http.post("/train", content="[" * MIB), 422)


def test_a_job_out_of_memory_fails_alone(lone):
    job = body(lone.submit(flats(20_000), "rent", estimator=part("extra_trees", n_estimators=2000), cv=None))
    error = lone.job(job, wait=240)["error"]
    assert error["code"] == "out_of_memory" and "400 MiB" in error["detail"]
    assert lone.train(lone.table, "rent", **RIDGE)


def test_a_job_that_kills_its_process_three_times_fails(lone):
    job = body(lone.submit(lone.table, "rent", estimator=ENDLESS))

    def kill_leaders():
        for process in fitting(lone):
            with suppress(psutil.NoSuchProcess, ProcessLookupError):
                if os.getpgid(process.pid) == process.pid and process.children():
                    process.kill()
        return lone.job(job)["error"]

    assert until(kill_leaders)["code"] == "crashed" and lone.job(job)["attempts"] == 3
    until(lambda: not fitting(lone))


def test_a_job_outlives_both_kinds_of_stop_and_nothing_else_does(lone):
    job = body(lone.submit(lone.table, "rent", estimator=ENDLESS))
    until(lambda: len(fitting(lone)) > 1)
    # The job's first process goes too, so only the kernel is left to stop its forks.
    everything = lone.descendants()
    lone.process.send_signal(signal.SIGSTOP)
    os.kill(os.getpgid(fitting(lone)[0].pid), signal.SIGKILL)
    lone.process.kill()
    until(lambda: not alive(everything))
    lone.kill()

    lone.__enter__()
    until(lambda: fitting(lone))
    everything = lone.descendants()
    assert lone.job(job)["attempts"] == 2
    lone.process.terminate()
    assert lone.process.wait(60) == 0
    until(lambda: not alive(everything))
    assert logged(lone)[-1]["outcome"] == "queued again: the worker is stopping"
    assert not scratch_files(lone) and not list(Path(lone.env["TMPDIR"]).glob("pymp-*"))


def test_a_full_disk_refuses_new_work_and_loses_nothing(tmp_path, monkeypatch):
    """The service gets a small file system that only it can see."""
    (disk := tmp_path / "disk").mkdir()
    mount = f'mount -t tmpfs -o size=40m tmpfs "{disk}" && exec "$@"'
    launcher = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*launcher, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make a mount namespace")
    monkeypatch.setattr("support.FITSERVE", [*launcher, *FITSERVE])
    with Server(tmp_path, data_dir=disk / "data") as server:
        table = server.upload(flats())
        model, spare = (server.train(table, "rent", **RIDGE) for _ in range(2))
        answers = server.predict(model, flats(5))
        filler = Path(f"/proc/{server.process.pid}/root{disk}/filler")
        filler.write_bytes(bytes(25 * MIB))
        assert "disk is full" in problem(server.send_table(flats()), 507)
        assert server.job(body(server.submit(table, "rent", **RIDGE)), wait=120)["error"]["code"] == "disk_full"
        assert server.http.delete(f"/models/{spare}").is_success

        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(40 * MIB))
        problem(server.send_table(flats(20_000)), 507)
        assert server.predict(model, flats(5)) == answers

        filler.unlink()
        assert server.train(flats(), "rent", **RIDGE)
        assert len(list(filler.parent.glob("data/storage/*/*"))) == 4
