"""A stored model is a folder of files, and a manifest with their checksums."""

import hashlib
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path

import orjson

from fitserve.discovery import discover
from fitserve.errors import Corrupted, NotFound
from fitserve.learning.task import Trained
from fitserve.schemas.evaluations import Evaluation
from fitserve.schemas.models import Headline, ModelInfo

FORMAT = 1
MANIFEST, ARTIFACT, INFO = "manifest.json", "model.joblib", "info.json"
EVALUATION, PREDICTIONS = "evaluation.json", "predictions.parquet"
LIBRARIES = "scikit-learn", "numpy", "scipy", "pandas", "lightgbm", "joblib"


@cache
def requirements() -> list[str]:
    return [f"{library}=={version(library)}" for library in LIBRARIES]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Written:
    """A model's folder before it is stored."""

    folder: Path
    sha256: str
    """Of the manifest."""
    headline: Headline


def headline(trained: Trained) -> Headline:
    spec, evaluation, metric = trained.info.spec, trained.evaluation, trained.evaluation.metric or ""
    if evaluation.holdout:
        score = evaluation.holdout.metrics.get(metric)
    elif evaluation.cv:
        score = evaluation.cv.metrics[metric].mean if metric in evaluation.cv.metrics else None
    else:
        score = None
    shared = spec.model_dump(include={"task", "dataset", "target", "positive_label"})
    return Headline(**shared, estimator=spec.estimator.kind, metric=evaluation.metric, score=score)


def write_package(trained: Trained, folder: Path) -> Written:
    trained.info.requirements = requirements()
    for attach in discover("fitserve.serving.attachments", "attach"):
        attach(trained)
    folder.mkdir()
    # joblib.load reads this too, and joblib's own pickler, being pure Python, is far slower on a forest.
    with (folder / ARTIFACT).open("wb") as file:
        pickle.dump(trained.artifact, file, protocol=5)
    if trained.predictions is not None:
        trained.predictions.write_parquet(folder / PREDICTIONS)
    documents = {
        INFO: trained.info.model_dump_json().encode(),
        EVALUATION: trained.evaluation.model_dump_json().encode(),
    }
    for name, content in (trained.files | documents).items():
        (folder / name).write_bytes(content)
    files = {path.name: {"sha256": checksum(path), "bytes": path.stat().st_size} for path in sorted(folder.iterdir())}
    (folder / MANIFEST).write_bytes(orjson.dumps({"format": FORMAT, "files": files}))
    return Written(folder, checksum(folder / MANIFEST), headline(trained))


@dataclass(frozen=True)
class Package:
    """A stored model's files. Nothing is read from one whose checksum is wrong."""

    ref: str
    sha256: str
    fetch: Callable[[str], Path]
    """Gives the local path of a file. It can be pickled, so a job's process can open the package too."""
    deleted: Callable[[], bool] = bool
    """Whether the version is gone from the database. A job's process has none to ask."""

    def __reduce__(self) -> tuple[type, tuple]:
        return Package, (self.ref, self.sha256, self.fetch)

    def verified(self, name: str, expected: str) -> Path:
        try:
            path = self.fetch(name)
            intact = checksum(path) == expected
        except FileNotFoundError:
            intact = False
        if not intact and self.deleted():
            raise NotFound(f"Model {self.ref} has just been deleted.")
        if not intact:
            raise Corrupted(f"{name} of model {self.ref} is missing or has changed. Restore it from a backup.")
        return path

    @cached_property
    def files(self) -> dict[str, dict]:
        return orjson.loads(self.verified(MANIFEST, self.sha256).read_bytes())["files"]

    def path(self, name: str) -> Path:
        return self.verified(name, self.files[name]["sha256"])

    def file(self, name: str) -> bytes | None:
        return self.path(name).read_bytes() if name in self.files else None

    @cached_property
    def info(self) -> ModelInfo:
        return ModelInfo.model_validate_json(self.path(INFO).read_bytes())

    def evaluation(self) -> Evaluation:
        return Evaluation.model_validate_json(self.path(EVALUATION).read_bytes()).model_copy(update={"model": self.ref})
