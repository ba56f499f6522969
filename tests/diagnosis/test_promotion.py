from support import FLAT_FEATURES, part, unique


def submit(server, dataset, name, estimator, **spec):
    spec = {"features": FLAT_FEATURES, "cv": None, "promote": "if_better"} | spec
    return server.succeeded(server.submit(dataset, "rent", name=name, estimator=estimator, **spec))


def test_only_a_clearly_better_version_goes_live(server, flats_dataset):
    name = unique()
    submit(server, flats_dataset, name, part("ridge", alpha=500), promote=None)
    worse = submit(server, flats_dataset, name, part("ridge", alpha=50_000))["result"]["promotion"]
    assert (worse["promoted"], worse["comparison"]["better"]) == (False, f"{name}:1")
    assert server.model(name)["aliases"] == ["production"] and server.model(name)["version"] == 1

    blind = submit(server, flats_dataset, name, "ridge", holdout=None)["result"]["promotion"]
    assert not blind["promoted"] and "Too few unseen rows" in blind["reason"]

    better = submit(server, flats_dataset, name, "ridge")["result"]["promotion"]
    assert (better["promoted"], better["comparison"]["better"]) == (True, f"{name}:4")
    assert server.model(name)["version"] == 4


def test_a_first_version_goes_live_and_an_equal_one_does_not(server, flats_dataset):
    name = unique()
    assert submit(server, flats_dataset, name, "ridge")["result"]["promotion"]["promoted"]
    equal = submit(server, flats_dataset, name, "ridge")["result"]["promotion"]
    assert (equal["promoted"], equal["comparison"]["better"], server.model(name)["version"]) == (False, None, 1)


def test_a_holdout_that_many_versions_used_is_noted(server, flats_dataset):
    name = unique()

    def codes(**spec):
        model = submit(server, flats_dataset, name, "ridge", promote=None, **spec)["model"]
        return [check["code"] for check in server.evaluation(model)["checks"]]

    assert ["holdout_reused" in codes() for _ in range(6)] == [False] * 5 + [True]
    assert "holdout_reused" not in codes(seed=1)
