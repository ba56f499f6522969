import pytest

import direct
from fitserve.serving.predictor import Predictor


@pytest.fixture(autouse=True)
def no_remark_fails(caplog):
    """A check or finding that raises is only logged, so the log is where a test would learn of it."""
    yield
    failed = [record for record in caplog.get_records("call") if record.name == "fitserve.learning.diagnosis"]
    assert not failed, [(record.getMessage(), record.exc_text) for record in failed]


@pytest.fixture
def fit(tmp_path):
    """Trains on a pandas frame."""
    return lambda frame, target, **spec: direct.train(direct.stored(frame, tmp_path), target=target, **spec)


@pytest.fixture
def serve(fit, tmp_path):
    """The same, and gives the stored model and the frame in its column types."""

    def served(frame, target, **spec):
        model = Predictor(direct.package(fit(frame, target, **spec), tmp_path))
        return model, direct.stored(frame, tmp_path).read()

    return served
