from datetime import UTC, datetime

import pytest

import direct
from fitserve.report.page import render
from fitserve.report.parts import Subject
from fitserve.schemas.models import Model
from fitserve.serving.package import headline
from support import FLAT_FEATURES, flats, part

COLUMN, LABEL = "<img src=x onerror=boom()>$_$", "</svg><script>boom()"


def test_a_browser_shows_the_verdict_the_charts_and_names_as_text(server, page):
    table = flats().rename(columns={"area": COLUMN}).replace({"dear": {"yes": LABEL}})
    search = {"space": {"C": [0.1, 1]}}
    model = server.train(table, "dear", features=[COLUMN, "district", "rent"], estimator="logistic", search=search)
    for analysis in (
        {"kind": "learning_curve", "fractions": [0.5, 1]},
        {"kind": "validation_curve", "param": "C", "values": [0.1, 1]},
        {"kind": "bias_variance", "rounds": 2},
        {"kind": "permutation_importance", "repeats": 1},
        {"kind": "partial_dependence", "column": COLUMN, "points": 3},
    ):
        server.succeeded(server.http.post(f"/models/{model}/analyses", json=analysis))
    page.set_content(server.http.get(f"/models/{model}/report").raise_for_status().text)

    assert "problem" in page.locator("h2").first.inner_text() and "leakage" in page.inner_text("#verdict")
    titles = page.locator("figure:has(svg) h3").all_inner_texts()
    assert {"Confusion matrix", "ROC curve", "Precision and recall", "Calibration", "Spread over folds"} < set(titles)
    assert {"Learning curve", "Bias and variance", "Permutation importance", f"Partial dependence on {COLUMN}"} < set(
        titles
    )
    assert COLUMN in page.locator("svg text").all_text_contents() and LABEL in page.locator("td").all_inner_texts()
    assert page.locator("script, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize(
    ("target", "spec", "words"),
    [
        ("rent", {"estimator": "linear"}, ["Residuals", "Standard error", "Prediction intervals", "no problem"]),
        ("rent", {"estimator": "ridge", "cv": None, "holdout": None}, ["not been tested"]),
        ("band", {"estimator": part("mlp", max_iter=3), "holdout": None}, ["Loss while training", "All folds"]),
        (["dear", "band"], {"estimator": "logistic", "cv": None}, ["By target"]),
    ],
)
def test_the_report_has_what_the_model_has(fit, tmp_path, target, spec, words):
    trained = fit(flats(), target, features=FLAT_FEATURES, **spec)
    package = direct.package(trained, tmp_path)
    summary = {"model": "flats:1", "name": "flats", "version": 1, "aliases": [], "created_at": datetime.now(UTC)}
    model = Model(**summary, **dict(headline(trained)), **dict(package.info))
    text = render(Subject(model, package.evaluation(), package.file))
    assert [word for word in words if word not in text] == []
