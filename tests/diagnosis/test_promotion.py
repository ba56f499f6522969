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
    assert "<svg" not in server.http.get(f"/models/{name}/report").raise_for_status().text
