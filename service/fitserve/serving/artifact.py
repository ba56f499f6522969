"""Loading a model's joblib file."""

import warnings
from contextlib import suppress
from typing import Any

import joblib

from fitserve.errors import NeedsRetrain
from fitserve.serving.attachments.probes import ANSWERS, ROWS, Probed
from fitserve.serving.package import ARTIFACT, Package, requirements


def load_artifact(package: Package) -> Any:
    """A model stored under other library versions is given out only if it answers its probe rows as it did then."""
    path, changed = package.path(ARTIFACT), sorted(set(package.info.requirements) - set(requirements()))
    if not changed:
        return joblib.load(path)
    # Damage and outages are reported as what they are, before any failure is put down to the upgrade.
    for name in ROWS, ANSWERS:
        package.file(name)
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        artifact = joblib.load(path)
        if Probed(package.info, artifact, package.file).is_unchanged():
            return artifact
    raise NeedsRetrain(
        f"Model {package.ref} was stored with {', '.join(changed)}, and does not give the same answers with the "
        "versions that this service runs. Post its `spec` to /train again."
    )
