import re

import pytest

from support import KEY, ROOT


@pytest.mark.parametrize(
    ("page", "variable", "heading"),
    [("forecasting", "model", "Forecast"), ("bandits", "model", "Policy"), ("updating", "second", "Update")],
)
def test_the_example_runs_and_its_report_has_the_section(server, monkeypatch, page, variable, heading):
    monkeypatch.setenv("FITSERVE_URL", server.url)
    monkeypatch.setenv("FITSERVE_API_KEY", KEY)
    text, names = (ROOT / f"docs/{page}.md").read_text(), {}
    exec(re.search(r"```python\n(.*?)```", text, re.S)[1], names)
    report = server.http.get(f"/models/{names[variable].ref}/report").text
    assert "<svg" in report.split(f">{heading}</h2>")[1].split("</h2>")[0]
    assert (ROOT / "docs" / re.search(r"\((images/.*)\)", text)[1]).exists()
