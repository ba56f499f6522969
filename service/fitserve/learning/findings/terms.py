"""What it takes to explain a linear or LightGBM model's predictions exactly."""

import numpy as np
import orjson

from fitserve.learning.diagnosis import advisory
from fitserve.learning.diagnosis.explaining import TERMS
from fitserve.learning.diagnosis.inspection import linear_form, owners
from fitserve.learning.fitting import Single
from fitserve.learning.folds import evenly
from fitserve.learning.study import Run
from fitserve.learning.task import Trained

MOST_ROWS = 2000


@advisory
def add(run: Run, trained: Trained) -> None:
    fitted, study = run.served.fitted, run.study
    if not isinstance(fitted, Single) or len(study.spec.targets) > 1:
        return
    linear = linear_form(fitted.model) is not None
    if (linear or hasattr(fitted.model, "booster_")) and (places := owners(fitted.preparation, trained.info.features)):
        terms: dict[str, list] = {"owners": places}
        if linear:
            matrix = fitted.preparation.transform(study.problem.columns, evenly(study.training, MOST_ROWS))
            terms["means"] = np.asarray(matrix.mean(axis=0)).ravel().tolist()
        trained.files[TERMS] = orjson.dumps(terms)
