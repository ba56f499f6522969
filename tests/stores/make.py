"""Makes a tiny store, and records what its models answer.

`python tests/stores/make.py` writes format-N.tar.xz for the current format. Run it when the format changes, and keep
the earlier archives. Given a folder, it leaves the store there instead.
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parent.parent))

from fitserve import maintenance
from fitserve.serving.package import FORMAT
from support import FLAT_FEATURES, Server, as_records, body, flats, part

SPECS = {
    "logistic": {"target": "dear", "estimator": "logistic"},
    "ridge": {"target": "rent", "estimator": "ridge"},
    "forest": {"target": "band", "estimator": part("random_forest", n_estimators=3)},
    "histogram": {"target": "rent", "estimator": part("hist_gradient_boosting", max_iter=3)},
    "lightgbm": {"target": "dear", "estimator": part("lightgbm", n_estimators=3)},
    "neighbours": {"target": "rent", "estimator": "knn"},
    "clusters": {"task": "clustering", "estimator": part("kmeans", n_clusters=3), "cv": None},
}


def make(folder):
    with TemporaryDirectory() as place, Server(place) as server:
        dataset, rows = server.upload(flats(80), "flats"), as_records(flats(8, seed=1))
        common = {"features": FLAT_FEATURES, "cv": {"folds": 2}, "promote": "always"}
        models = {name: server.train(dataset, name=name, **common | spec) for name, spec in SPECS.items()}
        body(server.http.put("/models/ridge/retention", json={"keep_last": 3}))
        answers = {name: server.predict(model, rows) for name, model in models.items()}
        maintenance.backup(maintenance.plain(server.data_dir), folder)
    (folder / "expected.json").write_text(json.dumps({"rows": rows, "answers": answers}))


if __name__ == "__main__":
    if sys.argv[1:]:
        make(Path(sys.argv[1]))
    else:
        with TemporaryDirectory() as scratch:
            make(store := Path(scratch) / "store")
            shutil.make_archive(str(Path(__file__).with_name(f"format-{FORMAT}")), "xztar", store, ".", owner="root")
