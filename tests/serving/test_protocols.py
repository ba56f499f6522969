"""Other servers' clients work unchanged."""

import json

import numpy as np
import pytest
from pytest import approx
from tritonclient import http as triton
from tritonclient.utils import InferenceServerException, triton_to_np_dtype

from support import FLAT_FEATURES, KEY, as_records, body, flats, problem

ROWS = flats()[FLAT_FEATURES].head(5)
AUTH = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture(scope="module")
def name(server, flats_dataset):
    model = server.train(flats_dataset, "band", features=FLAT_FEATURES, estimator="logistic", cv=None)
    return model.partition(":")[0]


@pytest.fixture(scope="module")
def expected(server, name):
    assert ROWS.area.isna().any()
    return server.predict(name, ROWS)


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as opened:
        yield opened


def test_triton_reads_health_and_metadata(client, name):
    assert client.is_server_live() and client.is_server_ready()
    assert client.get_server_metadata(AUTH)["name"] == "fitserve"
    assert client.is_model_ready(name, headers=AUTH) and client.is_model_ready(name, "1", AUTH)
    assert not client.is_model_ready(name, "2", AUTH)
    metadata = client.get_model_metadata(name, "1", AUTH)
    assert (metadata["name"], metadata["versions"]) == (name, ["1"])
    assert [tensor["datatype"] for tensor in metadata["inputs"]] == ["FP64", "INT64", "BYTES", "BOOL", "BYTES"]
    assert metadata["outputs"] == [
        {"name": "predict", "datatype": "BYTES", "shape": [-1, 1]},
        {"name": "predict_proba", "datatype": "FP64", "shape": [-1, 3]},
    ]
    with pytest.raises(InferenceServerException, match="Authorization"):
        client.get_model_metadata(name)
    with pytest.raises(InferenceServerException, match="There is no model"):
        client.get_model_metadata("nothing", headers=AUTH)


@pytest.mark.parametrize("binary", [True, False])
def test_triton_infers(client, name, expected, binary):
    inputs = []
    for tensor in client.get_model_metadata(name, headers=AUTH)["inputs"]:
        values = ROWS[[tensor["name"]]].to_numpy(triton_to_np_dtype(tensor["datatype"]))
        inputs.append(triton.InferInput(tensor["name"], [5, 1], tensor["datatype"]).set_data_from_numpy(values, binary))
    result = client.infer(name, inputs, request_id="7", headers=dict(AUTH))
    assert result.as_numpy("predict").ravel().tolist() == expected["predictions"]
    assert result.as_numpy("predict_proba") == approx(np.array(expected["probabilities"]))
    assert (result.get_response()["id"], result.get_response()["model_version"]) == ("7", "1")
    chosen = client.infer(name, inputs, "1", [triton.InferRequestedOutput("predict")], headers=dict(AUTH))
    assert chosen.as_numpy("predict_proba") is None


def test_one_matrix_holds_all_columns_and_parameters_are_options(server, flats_dataset):
    model = server.train(flats_dataset, "rent", features=["area", "rooms"], estimator="ridge")
    request = {"inputs": [{"name": "x", "shape": [2, 2], "datatype": "FP32", "data": [[50, 2], [80, 4]]}]}
    reply = body(server.http.post(f"/v2/models/{model}/infer", json=request | {"parameters": {"interval": 0.8}}))
    wanted = server.predict(model, [{"area": 50, "rooms": 2}, {"area": 80, "rooms": 4}], interval=0.8)
    outputs = {tensor["name"]: tensor["data"] for tensor in reply["outputs"]}
    assert outputs == {"predict": approx(wanted["predictions"]), "intervals": approx(np.ravel(wanted["intervals"]))}


def tensors(**changed):
    usual = {n: {"name": n, "shape": [1], "datatype": "BYTES", "data": [v]} for n, v in as_records(ROWS)[0].items()}
    return [tensor | changed.get(column, {}) for column, tensor in usual.items()]


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ({"inputs": tensors(area={"shape": [2]})}, "has 1 values, but the shape"),
        ({"inputs": tensors(area={"shape": [2], "data": [1, 2]})}, "but 'area' has 2"),
        ({"inputs": tensors(area={"shape": [1, 2], "data": [1, 2]})}, "for each column"),
        ({"inputs": tensors(area={"name": "rooms"})}, "'rooms' is sent twice"),
        ({"inputs": tensors(area={"data": ["wide"]})}, "area"),
        ({"inputs": tensors(area={"data": [{}]})}, "one value"),
        ({"inputs": tensors()[1:]}, "area"),
        ({"inputs": tensors(), "outputs": [{"name": "predict_prob"}]}, "Did you mean 'predict_proba'"),
        ({"inputs": tensors(), "parameters": {"threshold": 2}}, "threshold"),
        ([], "body"),
    ],
)
def test_a_bad_inference_names_its_cause(server, name, sent, cause):
    reply = server.http.post(f"/v2/models/{name}/infer", content=json.dumps(sent))
    assert cause in problem(reply, 422) == reply.json()["error"]


@pytest.mark.parametrize("value", [float("inf"), float("nan"), 10**400])
def test_numbers_that_json_lacks_are_missing_as_in_a_file(server, name, value):
    def infer(area):
        content = json.dumps({"inputs": tensors(area={"data": [area]})})
        return body(server.http.post(f"/v2/models/{name}/infer", content=content))["outputs"][1]["data"]

    assert infer(value) == approx(infer(None))


@pytest.mark.parametrize(("size", "packed"), [(4, b"\xff\xff\xff\x7f"), (9, b"1"), (-1, b""), ("x", b""), (0, b"1")])
def test_binary_data_that_does_not_fit_is_refused(server, name, size, packed):
    head = json.dumps({"inputs": tensors(district={"parameters": {"binary_data_size": size}})}).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    assert "binary" in problem(
        server.http.post(f"/v2/models/{name}/infer", content=head + packed, headers=headers), 422
    )


@pytest.mark.parametrize(
    "sent",
    [
        {"dataframe_split": ROWS.iloc[:, ::-1].to_dict("split")},
        {"dataframe_split": {"data": ROWS.to_numpy().tolist()}},
        {"dataframe_records": ROWS.to_dict("records")},
        {"instances": ROWS.to_dict("records")},
        {"instances": ROWS.to_numpy().tolist()},
        {"inputs": ROWS.to_dict("list"), "params": {}},
        ROWS.to_csv(index=False),
    ],
)
def test_every_form_of_mlflow(server, name, expected, sent):
    content, media_type = (sent, "text/csv") if isinstance(sent, str) else (json.dumps(sent), "application/json")
    reply = server.http.post(f"/models/{name}/invocations", content=content, headers={"Content-Type": media_type})
    assert body(reply) == {"predictions": expected["predictions"]}


@pytest.mark.parametrize(
    ("sent", "cause"),
    [({}, "exactly one"), ({"inputs": [], "instances": []}, "exactly one"), ({"instances": [[1, 2]]}, "Row 1 has 2")],
)
def test_a_bad_invocation_names_its_cause(server, name, sent, cause):
    assert cause in problem(server.http.post(f"/models/{name}/invocations", json=sent), 422)
