"""The manual's examples, and the reports of their models, through a real service."""

import re

import pandas as pd
import pytest

from support import KEY, ROOT, body, part, problem
from unlabelled import blobs

EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/unsupervised.md").read_text(), re.S)
HEADINGS = "What sets each cluster apart", "The oddest training rows", "Explained variance", "The strongest rules"


@pytest.mark.parametrize(
    ("example", "heading"), list(zip(EXAMPLES, [*HEADINGS, "Labelled rows only"], strict=True)), ids=range(5)
)
def test_an_example_runs_and_its_report_tells_of_the_task(server, example, heading, monkeypatch):
    monkeypatch.setenv("FITSERVE_URL", server.url)
    monkeypatch.setenv("FITSERVE_API_KEY", KEY)
    exec(example, names := {})
    ref = names["model"].ref
    assert heading in server.http.get(f"/models/{ref}/report").text
    assert len(server.predict(ref, server.model(ref)["example"]["rows"])["predictions"]) == 1


def test_rules_come_in_pages(server):
    rows = pd.DataFrame({"order": [1, 1, 2, 2, 2, 3], "product": [70, 80, 70, 80, 90, 90]})
    model = server.train(rows, task="association_rules", group="order", estimator=part("fp_growth", min_support=0.5))
    first = body(server.http.get(f"/models/{model}/rules", params={"limit": 1}))
    second = body(server.http.get(f"/models/{model}/rules", params={"cursor": first["next"]}))
    assert first["items"] == [{"if": [70], "then": [80], "support": 2 / 3, "confidence": 1, "lift": 1.5}]
    assert ([rule["if"] for rule in second["items"]], second["next"]) == ([[80]], None)
    assert server.predict(model, [{"product": 80}])["predictions"] == [[70]]
    assert "'product'" in problem(server.ask(model, [{"prodcut": 80}]), 422)
    assert "no rules" in problem(server.http.get("/models/wine/rules"), 404)


def test_a_columns_name_stays_text_in_the_report(server, page):
    name = "<img src=x onerror=alert(1)>"
    model = server.train(blobs()[0].rename(columns={"x0": name}), task="clustering")
    page.set_content(server.http.get(f"/models/{model}/report").text)
    assert page.locator("img").count() == 0 and name in page.inner_text("body")
    assert page.locator("svg use").count() >= 300
