"""The manual's examples run as they are written, and its links lead somewhere."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, Server, program

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def test_the_first_examples_work_with_no_settings(tmp_path):
    program("curl")
    (tmp_path / ".venv").symlink_to(Path(sys.executable).parent.parent)
    with Server(tmp_path, api_key=None, data_dir=tmp_path / "fitserve-data") as server:

        def run(*command):
            env = {name: value for name, value in server.env.items() if not name.startswith("FITSERVE_")}
            done = subprocess.run(command, cwd=tmp_path, env=env | {"NO_PROXY": "*"}, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return done.stdout

        calls = next(block for block in blocks("README.md", "sh") if "curl" in block)
        printed = run("bash", "-ec", calls.replace("http://127.0.0.1:8000", server.url))
        uploaded, job, evaluation, answer = json.loads("[" + printed.replace("}{", "},{") + "]")
        assert (uploaded["rows"], job["state"]) == (150, "succeeded")
        assert evaluation["holdout"]["metrics"]["accuracy"] > 0.85 and answer["predictions"] == ["setosa"]
        for example in blocks("README.md", "python") + blocks("docs/client.md", "python"):
            assert run(sys.executable, "-c", example)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
