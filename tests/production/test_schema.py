"""Requests generated from the OpenAPI document get no 500, and no reply that is off its schema."""

import subprocess

from parts import clean_environment
from support import KEY, Server, body, until

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_generated_requests_get_documented_replies(tmp_path):
    # Generated specs may be valid, so jobs are kept short. Deletions go last, to leave the others something to find.
    with Server(tmp_path, "--demo", max_job_s=20, cores=1) as server:
        until(lambda: len(body(server.http.get("/models"))["items"]) == 2)
        command = ["schemathesis", "run", f"{server.url}/openapi.json", "--header", f"Authorization: Bearer {KEY}"]
        command += ["--checks", CHECKS, "--phases", "examples,fuzzing", "--max-examples", "12", "--seed", "0"]
        command += ["--generation-database", "none", "--suppress-health-check", "all", "--request-timeout", "120"]
        for selection in "--exclude-method", "--include-method":
            run = subprocess.run(
                [*command, selection, "DELETE"], cwd=tmp_path, env=clean_environment(), capture_output=True, text=True
            )
            assert run.returncode == 0, run.stdout[-12000:] + run.stderr + server.log.read_text()[-6000:]
