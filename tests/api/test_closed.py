"""The service is closed by default, and its OpenAPI document is current."""

import json
import re

import httpx

from support import KEY, ROOT, Server, body, flats, problem, until


def test_a_key_is_made_kept_private_and_needed_everywhere(tmp_path):
    with Server(tmp_path, "--no-jobs", api_key=None) as server:
        file = server.data_dir / "api_key"
        key = file.read_text().strip()
        assert file.stat().st_mode & 0o777 == 0o600
        assert str(file) in server.log.read_text() and key not in server.log.read_text()
        for path, operations in body(server.http.get("/openapi.json"))["paths"].items():
            for method, operation in operations.items():
                if operation["security"]:
                    problem(server.http.request(method, re.sub("[{}]", "", path)), 401)
        headers = {"Authorization": f"Bearer {key}", "Origin": "http://127.0.0.1:1"}
        reply = httpx.get(f"{server.url}/models", headers=headers, trust_env=False)
        assert reply.is_success and "access-control-allow-origin" not in reply.headers


def test_the_committed_document_is_current(server):
    committed = json.loads((ROOT / "openapi/openapi.json").read_text())
    assert committed == body(server.http.get("/openapi.json")), "Run `make generated`."


def test_swagger_ui_does_the_main_job_with_its_examples(server, page, tmp_path):
    until(lambda: server.http.get("/models/wine").is_success)
    flats(30).to_csv(tmp_path / "flats.csv", index=False)
    page.goto(f"{server.url}/docs#key={KEY}")
    for operation, path in (
        ("upload_dataset", "/datasets"),
        ("train", "/train"),
        ("get_evaluation", "/evaluate"),
        ("score_rows", "/evaluate"),
        ("predict", "/predict"),
    ):
        block = page.locator(f".opblock[id$='-{operation}']")
        block.locator(".opblock-summary-control").click()
        if operation == "upload_dataset":
            block.locator("input[type=file]").set_input_files(tmp_path / "flats.csv")
        with page.expect_response(re.compile(path)) as sent:
            block.get_by_role("button", name="Execute").click()
        assert sent.value.ok, sent.value.text()
    assert KEY not in page.url
