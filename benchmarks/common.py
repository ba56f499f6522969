"""What the benchmarks share: a real service, the peers' environments, and writing results into the manual."""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests"))

from support import Server  # noqa: E402

WORK = Path(os.environ.get("BENCHMARK_WORK", ROOT / "benchmarks/.work"))
"""Holds the peers' environments and fetched tables between runs."""
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "BENTOML_DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@contextmanager
def service(*options: str, **settings: Any) -> Iterator[Server]:
    with TemporaryDirectory() as folder, Server(folder, *options, **settings) as server:
        yield server


def peer(name: str, *requirements: str) -> Path:
    """The `bin` folder of a peer's own environment, which is made on first use."""
    folder = WORK / "peers" / name
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)
        (folder / "installed").touch()
    return folder / "bin"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows))


def publish(page: str, name: str, text: str) -> None:
    """Print a result. With `--publish`, also put it between `<!-- name -->` and `<!-- /name -->` in docs/`page`."""
    memory = psutil.virtual_memory().total / 2**30
    text += (
        f"\n\nOn {os.cpu_count()} {platform.machine()} cores with {memory:.0f} GiB, Python {platform.python_version()}."
    )
    print(text, end="\n\n", flush=True)
    if "--publish" in sys.argv:
        path, start, end = ROOT / "docs" / page, f"<!-- {name} -->", f"<!-- /{name} -->"
        written, places = re.subn(f"{start}.*?{end}", lambda _: f"{start}\n{text}\n{end}", path.read_text(), flags=re.S)
        if not places:
            raise LookupError(f"{path} has no {start}")
        path.write_text(written)
