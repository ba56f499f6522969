"""Several workers act as one service."""

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from support import Server, body, flats, until

ROWS = {"rows": [{"area": 50}, {"area": 60}]}
SPEC = {"name": "rent", "features": ["area"], "estimator": "ridge", "cv": None}


def samples(text):
    families = text_string_to_metric_families(text)
    return {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}


def test_workers_share_changes_and_counts_and_are_replaced(tmp_path):
    with Server(tmp_path, "--workers", "2") as server:
        # A new connection for each request, so that they spread over the workers.
        spread = httpx.Client(base_url=server.url, limits=httpx.Limits(max_keepalive_connections=0), trust_env=False)
        spread.timeout, asked = 120, []
        key = body(server.http.post("/keys", json={"role": "predict"}))
        spread.headers["Authorization"] = f"Bearer {key['key']}"

        def answers():
            replies = [spread.post("/predict?model=rent", json=ROWS) for _ in range(24)]
            asked.extend(reply for reply in replies if reply.is_success)
            return {reply.json().get("model", reply.status_code) for reply in replies}

        def figures():
            return samples(server.http.get("/metrics").text)

        dataset = server.upload(flats(60))
        server.train(dataset, "rent", **SPEC)
        assert answers() == {"rent:1"}
        assert figures()["fitserve_loaded_models",] == 2
        server.train(dataset, "rent", **SPEC)
        until(lambda: answers() == {"rent:2"})

        server.http.headers["Connection"] = "close"
        server.http.get("/health")
        parent = psutil.Process(server.process.pid)
        killed = min(parent.children(), key=lambda child: child.pid)
        killed.kill()
        until(lambda: not killed.is_running())
        assert answers() == {"rent:2"}
        server.http.delete(f"/keys/{key['id']}")
        until(lambda: answers() == {401})
        counted = figures()
        assert counted["fitserve_predicted_rows_total", "rent"] == 2 * len(asked)
        assert counted["fitserve_request_seconds_count", "/predict", "200", "POST"] == len(asked)
        assert counted["fitserve_request_seconds_count", "/keys/{key_id}", "204", "DELETE"] == 1
        assert counted["fitserve_jobs", "succeeded"] == 2

        children = parent.children()
        server.process.terminate()
        assert server.process.wait(60) == 0 and not any(child.is_running() for child in children)
