"""The compiled form of a classifier or regressor, kept only if it gives the pipeline's answers."""

import io
from typing import Any

import numpy as np
import orjson
from sklearn.model_selection import FixedThresholdClassifier

from fitserve.learning.data import as_pandas
from fitserve.learning.findings.levels import LEVELS
from fitserve.learning.folds import reason
from fitserve.learning.output import output_of
from fitserve.learning.task import Trained
from fitserve.serving.compiled.families.basic import Spread, best, both_signs, look_up
from fitserve.serving.compiled.graph import Frame, Graph, Unsupported, Value
from fitserve.serving.compiled.inputs import Layout
from fitserve.serving.compiled.program import ARRAYS, STEPS, Plan, Program, operations
from fitserve.serving.compiled.verification import awkward_rows, disagreement, thresholds

# The fork server imports this module, so no job waits for the families or their kernel.
operations()


def trace(graph: Graph, table: Frame, classes: np.ndarray | None) -> dict[str, Value]:
    """The parts of the `Output` that `output_of` gets from the artifact."""
    model = graph.artifact
    if classes is None:
        return {"values": graph.call(model, "predict", table)}
    known = np.searchsorted(classes, model.classes_)

    def widened(x: Value, rest: str) -> Value:
        return x if len(known) == len(classes) else graph.add(Spread, x, columns=known, width=len(classes), rest=rest)

    def labels() -> Value:
        return graph.add(look_up, graph.call(model, "predict", table), table=known.astype(float))

    if hasattr(model, "predict_proba"):
        own = graph.call(model, "predict_proba", table)
        proba, chosen = widened(own, "0"), labels()
        if chosen.inputs[0].made_by(best) and chosen.inputs[0].inputs[0].slot == own.slot:
            return {"proba": proba}
        return {"proba": proba, "values" if isinstance(model, FixedThresholdClassifier) else "on_ties": chosen}
    outputs = {"values": labels()}
    if hasattr(model, "decision_function"):
        scores = graph.call(model, "decision_function", table)
        outputs["scores"] = widened(graph.add(both_signs, scores) if scores.width == 1 else scores, "-inf")
    return outputs


def compile_model(trained: Trained) -> dict[str, Any]:
    """Add the compiled files, and say what serves the model."""
    info, artifact = trained.info, trained.artifact
    sample = trained.sample[[feature.name for feature in info.features]]
    classes = None if info.classes is None else np.array(info.classes)
    layout = Layout(info.features, orjson.loads(trained.files.get(LEVELS, b"{}")))
    graph = Graph(artifact, layout, layout.read(sample.head(2)))
    files = graph.plan(trace(graph, Frame(tuple(sample.columns)), classes), classes is not None).files()
    program = Program(Plan.load(files[STEPS], io.BytesIO(files[ARRAYS])), lambda: artifact)
    groups = awkward_rows(sample, layout, thresholds(graph))
    kind = disagreement(
        lambda frame: output_of(artifact, as_pandas(frame), classes), lambda frame: program(layout.read(frame)), groups
    )
    if kind:
        raise Unsupported(f"the compiled form disagreed with the pipeline on {kind}")
    trained.files |= files
    library, rows = program.plan.library_calls, sum(frame.height for frame in groups.values())
    return {"form": "partly_compiled" if library else "compiled", "library_calls": library, "rows_checked": rows}


def attach(trained: Trained) -> None:
    spec = trained.info.spec
    for name in STEPS, ARRAYS:
        trained.files.pop(name, None)
    try:
        if spec.task not in ("classification", "regression") or len(spec.targets) != 1:
            raise Unsupported("only classifiers and regressors of one target are compiled")
        serving = compile_model(trained)
    except Exception as error:
        # The pipeline is always right, so no fault here may cost a trained model.
        serving = {"form": "pipeline", "reason": str(error) if isinstance(error, Unsupported) else reason(error)}
    trained.info.details = trained.info.details | {"serving": serving}
