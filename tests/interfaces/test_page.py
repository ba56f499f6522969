"""The page at /, in a real browser."""

import os

from playwright.sync_api import expect

from support import KEY, flats, unique

HOSTILE = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


def snap(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def train(page, estimator):
    page.get_by_label("Estimator").select_option(estimator)
    snap(page, "columns")
    page.get_by_role("button", name="Train").click()


def test_from_a_file_to_a_promoted_model(server, page, tmp_path):
    name = unique()
    flats().rename(columns={"rooms": HOSTILE}).to_csv(tmp_path / f"{name}.csv", index=False)
    page.goto(f"{server.url}/#key={KEY}")
    page.locator("input[type=file]").set_input_files(tmp_path / f"{name}.csv")
    expect(page.get_by_text(HOSTILE)).to_be_visible()
    page.get_by_label("Predict dear").check()
    page.get_by_label("Use rent").uncheck()
    page.get_by_label("Use band").uncheck()
    train(page, "logistic")
    page.get_by_role("link", name="Train again").click()
    train(page, "decision_tree")
    page.get_by_role("heading", name=f"{name}:2").wait_for()
    page.locator(f"main a[href='#model={name}:1']").click()
    expect(page.get_by_role("heading", level=2, name=f"{name}:1 classification")).to_be_visible()

    page.get_by_role("button", name="Promote").click()
    expect(page.get_by_role("button", name="In production")).to_be_disabled()
    assert server.model(name)["version"] == 1
    assert server.model(f"{name}:2")["features"] == server.model(name)["features"]
    page.get_by_label("area").fill("200")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator(".answer")).to_have_text("yes")
    snap(page, "model")
    assert KEY not in page.url and not page.locator("img").count()

    with page.expect_popup() as report:
        page.get_by_role("button", name="Open report").click()
    expect(report.value.locator("svg").first).to_be_visible()


def test_it_asks_for_the_key_and_for_what_a_file_leaves_open(server, page, tmp_path):
    page.goto(server.url)
    page.get_by_label("Key").fill("wrong")
    page.get_by_role("button", name="Open").click()
    expect(page.get_by_role("alert")).to_contain_text("key")
    page.get_by_label("Key").fill(KEY)
    page.get_by_role("button", name="Open").click()
    (tmp_path / "days.csv").write_text("day,n\n03/04/2024,1\n05/04/2024,2\n")
    page.locator("input[type=file]").set_input_files(tmp_path / "days.csv")
    expect(page.get_by_role("alert")).to_contain_text("dayfirst")
    snap(page, "upload")
    page.get_by_label("How to read it").fill("dayfirst=true")
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_role("row", name="day")).to_contain_text("2024-04-03")
