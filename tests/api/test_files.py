"""Uploads and batch scoring over HTTP."""

import csv
import io
import json
import socket

import numpy as np
import pandas as pd
import pytest

from support import FLAT_FEATURES, KEY, Server, as_records, body, flats, problem, unique, until

CSV, PARQUET = "text/csv", "application/vnd.apache.parquet"
READERS = {CSV: pd.read_csv, PARQUET: pd.read_parquet}


@pytest.fixture(scope="module")
def dear(server, flats_dataset):
    return server.train(flats_dataset, "dear", features=FLAT_FEATURES, estimator="logistic", cv=None)


def score(server, model, content, accept="application/json", **options):
    return server.http.post("/predict", params={"model": model} | options, content=content, headers={"Accept": accept})


def scored(server, model, content, accept, **options):
    reply = score(server, model, content, accept, **options)
    assert reply.is_success and reply.headers["content-type"].startswith(accept), reply.text
    return READERS[accept](io.BytesIO(reply.content))


def test_multipart(server):
    def send(**files):
        return server.http.post("/datasets", params={"name": unique()}, files=files, data={"note": "x"})

    large = "a,b\n" + "1,some words\n" * 400_000
    assert body(send(other=("o", "c\n1\n"), file=("t.csv", large)))["rows"] == 400_000
    assert "`file`" in problem(send(table=("t.csv", "a\n1\n")), 422)
    broken = {"Content-Type": "multipart/form-data; boundary=x"}
    assert "multipart" in problem(server.http.post("/datasets?name=a", content="a\n1\n", headers=broken), 422)


@pytest.mark.parametrize("override", [{"delimiter": "ab"}, {"encoding": "zip"}, {"types": "a"}, {"skip_rows": -1}])
def test_a_bad_override_is_named(server, override):
    assert next(iter(override)) in problem(server.send_table("a\n1\n", **override), 422)


def test_an_upload_that_is_too_long_or_cut_off_leaves_nothing(tmp_path):
    with Server(tmp_path, "--no-jobs", max_upload_bytes=8_000_000) as server:

        def spooled():
            return list(server.data_dir.rglob("body"))

        with socket.create_connection(("127.0.0.1", server.http.base_url.port)) as client:
            head = f"POST /datasets?name=cut HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEY}\r\n"
            client.sendall(f"{head}Content-Length: 7000000\r\n\r\n".encode() + b"1,2\n" * 1_500_000)
            until(spooled)
        until(lambda: not spooled())
        assert "8,000,000" in problem(server.send_table(iter([b"1,2\n" * 250_000] * 9)), 413)
        assert not spooled() and body(server.http.get("/datasets"))["items"] == []


@pytest.mark.parametrize("accept", [CSV, PARQUET])
def test_a_table_has_the_answers_of_json(server, dear, accept):
    rows = flats().head(30).assign(prediction="old")
    expected = server.predict(dear, rows, explain=True)
    table = scored(server, dear, rows.to_parquet(), accept, keep="rooms,prediction", explain=True)
    assert list(table)[:5] == ["rooms", "input_prediction", "prediction", "probability_no", "probability_yes"]
    assert (list(table.prediction), list(table.rooms)) == (expected["predictions"], list(rows.rooms))
    np.testing.assert_allclose(table[["probability_no", "probability_yes"]], expected["probabilities"])
    np.testing.assert_allclose(table.contribution_area, [row["area"] for row in expected["contributions"]])
    empty = scored(server, dear, '{"rows": []}', accept)
    assert (list(empty), len(empty)) == (["prediction", "probability_no", "probability_yes"], 0)


def test_intervals_are_two_columns(server, flats_dataset):
    model = server.train(flats_dataset, "rent", features=FLAT_FEATURES, estimator="ridge")
    table = scored(server, model, flats().head(5).to_csv(index=False), CSV, interval=0.9)
    expected = server.predict(model, flats().head(5), interval=0.9)["intervals"]
    np.testing.assert_allclose(table[["interval_low", "interval_high"]], expected)


def test_kept_cells_are_unchanged_but_cannot_run(server, dear):
    harmless = ["-5", "+1.5e3", "-1,5", "0012", " a ", 'say "x",\r\ny', "9007199254740993", "NA", "a=1"]
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "-"]
    content = flats().head(16).assign(**{"=a, b": harmless + formulas}).to_csv(index=False, quoting=csv.QUOTE_ALL)
    reply = score(server, dear, content, CSV, keep='"=a, b"')
    cells = [row[0] for row in csv.reader(io.StringIO(reply.text, newline=""))]
    assert cells == ["'=a, b", *harmless, *(f"'{formula}" for formula in formulas)]
    assert list(scored(server, dear, content, PARQUET, keep='"=a, b"')["=a, b"]) == harmless + formulas
    assert body(score(server, dear, content, keep='"=a, b"'))["kept"][3] == {"=a, b": "0012"}
    assert "'ref'" in problem(score(server, dear, content, CSV, keep="ref", absent="null"), 422)


def test_a_file_of_many_batches(server, dear):
    rows = flats().assign(district=lambda frame: frame.district.replace("south", "moon"))
    header, _, lines = rows.to_csv(index=False).partition("\n")
    content, expected = f"{header}\n{lines * 400}", server.predict(dear, rows)
    reply = body(score(server, dear, content))
    assert (reply["predictions"], reply["warnings"]) == (expected["predictions"] * 400, expected["warnings"])
    table = score(server, dear, content, f"application/json;q=0.5, {CSV}")
    assert json.loads(table.headers["fitserve-warnings"]) == expected["warnings"]
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(table.content)).iloc[:, 1:], expected["probabilities"] * 400)
    late_fault = score(server, dear, content + "big,1,north,True,2024-01-01,1,no,low\n", CSV)
    assert "'big' in line 160002" in problem(late_fault, 422)


def test_a_kept_column_may_change_type_late_in_a_json_file(server, dear):
    row = as_records(flats().head(1))[0] | {"padding": "x" * 5000}
    content = "\n".join(json.dumps(row | {"id": id}) for id in [*range(2000), "last"])
    assert list(scored(server, dear, content, PARQUET, keep="id").id) == [*map(str, range(2000)), "last"]


def test_names_that_polars_takes_for_patterns(server):
    names = {"area": "*", "district": "^a$", "listed": "^l.*$", "rooms": "^r$", "dear": "^y$"}
    frame = flats().drop(columns=["rent", "band"]).rename(columns=names)
    dataset = server.upload(frame)
    assert body(server.http.get(f"/datasets/{dataset}/rows", params={"limit": 9}))["rows"] == as_records(frame.head(9))
    model = server.train(dataset, "^y$", estimator="logistic")
    for accept in CSV, PARQUET:
        table = scored(server, model, frame.to_csv(index=False), accept, keep="*,^y$")
        assert (table.prediction == table["^y$"]).mean() > 0.9
    scores = body(server.http.post("/evaluate", params={"model": model}, content=frame.to_csv(index=False)))
    assert scores["metrics"]["accuracy"] > 0.9
