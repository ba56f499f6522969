"""What holds for every kind of every task without a target, and what is refused."""

import re

import numpy as np
import pytest
from pytest import approx

import direct
from fitserve import catalogue
from fitserve.errors import InvalidSpec, InvalidTable
from fitserve.learning.task import find_task
from fitserve.schemas.spec import TrainSpec
from fitserve.serving.package import ARTIFACT
from fitserve.settings import Settings
from support import FLAT_FEATURES, flats, part
from unlabelled import Model

TASKS = "clustering", "anomaly_detection", "reduction"
CASES = [(task, entry.kind) for entry in catalogue.entries("estimator") for task in TASKS if task in entry.classes]
WORDS = ["bright quiet flat near park", "noisy small room over shop", "large old house with garden"]


@pytest.mark.parametrize(("task", "kind"), CASES)
def test_it_takes_every_type_of_column_and_answers_each_row_alone(task, kind, tmp_path):
    frame = flats(80)[FLAT_FEATURES].assign(notes=[f"{WORDS[row % 3]} number {row}" for row in range(80)])
    model = Model(tmp_path, frame, task, estimator=part(kind, max_iter=250) if kind == "tsne" else kind)
    together = model.predict(frame).astype(float)
    assert len(together) == 80 and np.isfinite(together).all()
    assert model.predict(frame[5:6]).astype(float) == approx(together[5:6], abs=1e-4)
    assert len(model.predict(frame[:0])) == 0
    with pytest.raises(InvalidTable, match="too large"):
        model.predict(frame[:1].assign(area=1e300))
    assert b"fitserve" not in model.package.file(ARTIFACT)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return direct.stored(flats(60), tmp_path_factory.mktemp("tables"))


@pytest.mark.parametrize(
    ("task", "spec", "told"),
    [
        ("clustering", {"estimator": part("kmeans", n_clusters=61)}, "60 training rows"),
        ("clustering", {"target": "rent"}, "known groups"),
        ("clustering", {"metric": "adjusted_rand"}, "no metric"),
        ("clustering", {"preprocessing": {"encode": "target"}}, "target"),
        ("clustering", {"search": {"space": {"max_clusters": [3]}}}, "name an `estimator`"),
        ("clustering", {"estimator": "hdbscan", "weight": "rooms"}, "weights"),
        ("anomaly_detection", {"target": "band"}, "two values"),
        ("anomaly_detection", {"estimator": "one_class_svm", "search": {"space": {"nu": [0.1]}}}, "needs a `target`"),
        ("reduction", {"estimator": part("tsne", perplexity=60)}, "perplexity"),
        ("reduction", {"estimator": part("pca", n_components=3), "features": ["area", "rent"]}, "only 2 columns"),
        ("association_rules", {}, "more than 0 and 1: 'area'"),
        ("association_rules", {"group": "rooms"}, "one column of items"),
        ("association_rules", {"target": "dear"}, "`target` has no use"),
        ("classification", {"target": "dear", "estimator": part("self_training", estimator="linear_svm")}, "probabil"),
    ],
)
def test_a_spec_that_cannot_work_is_refused_at_submit(table, task, spec, told):
    with pytest.raises(InvalidSpec, match=re.escape(told)):
        direct.order(table, task=task, **spec)


@pytest.mark.parametrize(
    ("task", "spec", "instead"),
    [
        *(("clustering", {"estimator": kind}, "'kmeans'") for kind in ("spectral", "hdbscan")),
        ("clustering", {"preprocessing": {"steps": ["lle"]}}, "'pca'"),
        *(("reduction", {"estimator": kind}, "'pca'") for kind in ("kernel_pca", "lle", "tsne")),
        ("reduction", {"estimator": "pca"}, "'incremental_pca'"),
        ("anomaly_detection", {"estimator": "one_class_svm"}, "'isolation_forest'"),
        ("classification", {"target": "dear", "estimator": "label_spreading"}, "'self_training'"),
    ],
)
def test_a_table_too_large_for_a_method_names_one_that_fits(table, task, spec, instead):
    large = type(table)(table.dataset.model_copy(update={"rows": 200_000}), table.path)
    spec = TrainSpec.model_validate({"dataset": "table:1", "task": task} | spec)
    with pytest.raises(InvalidSpec, match=instead):
        find_task(task).resolve(spec, large, Settings(job_memory_bytes=10**7))
