"""Loading a model's joblib file."""

from typing import Any

import joblib

from fitserve.errors import NeedsRetrain
from fitserve.serving.package import ARTIFACT, Package, requirements


def load_artifact(package: Package) -> Any:
    changed = sorted(set(package.info.requirements) - set(requirements()))
    if changed:
        raise NeedsRetrain(
            f"Model {package.ref} was stored with {', '.join(changed)}, which this service does not run. "
            "Post its `spec` to /train again."
        )
    return joblib.load(package.path(ARTIFACT))
