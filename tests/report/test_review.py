import shutil
import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

import hldata
from helpers import edit_manifest
from hldata.report.review import review_server
from hldata.report.review.app import create_app

MARKUP = "club/<img onerror=alert(1) src=x>.jpg"


@pytest.fixture(scope="module")
def browser():
    if not (path := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def reviewing(browser, release):
    server, page, troubles = review_server(release.path), browser.new_page(), []
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    address = f"http://127.0.0.1:{server.port}/"
    page.on("dialog", troubles.append)
    page.on("pageerror", troubles.append)
    page.on("request", lambda request: request.url.startswith(address) or troubles.append(request.url))
    page.goto(address)
    page.wait_for_selector(".row")
    yield page
    page.close()
    server.shutdown()
    assert troubles == []


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#saved")).not_to_have_text("Saving…")


def test_decisions_are_saved_at_once_and_applied_by_ingest(browser, captured):
    sheet = captured.path / "decisions.csv"
    with reviewing(browser, captured) as page:
        expect(page.locator("#name")).to_have_text("club/shaken.jpg")
        expect(page.locator("#message")).to_contain_text("The camera shook")
        press(page, "a")
        assert sheet.read_text().splitlines()[1:] == ["club/shaken.jpg,accept,"]
        page.click(".row[title='=1+1.jpg']")
        press(page, "r")
        page.locator(".row", has_text="onerror").click()
        expect(page.locator("#name")).to_have_text(MARKUP)
        press(page, "m")
        assert f"{MARKUP},reference," in sheet.read_text()
        press(page, "u")
        expect(page.locator("#name")).to_have_text(MARKUP)
        page.reload()
        expect(page.locator("#count")).to_have_text("2 of 6 decided")
    assert sheet.read_text().splitlines()[1:] == ["club/shaken.jpg,accept,", "'=1+1.jpg,reject,"]
    hldata.ingest(captured.path.with_name("photos"), captured.path)
    statuses = hldata.open(captured.path).files.set_index("source_file")["status"]
    assert list(statuses[["club/shaken.jpg", "=1+1.jpg"]]) == ["input", "rejected"]


def test_filters_views_and_zoom(browser, captured):
    with reviewing(browser, captured) as page:
        page.select_option("[name=reason]", "shake")
        expect(page.locator(".row")).to_have_count(1)
        page.select_option("[name=reason]", "")
        page.select_option("[name=kind]", "highlight")
        page.select_option("[name=split]", "train")
        expect(page.locator(".row")).to_have_count(2)
        layers = [["input", "target"]] * 3 + [["difference"], ["mask"], ["dark-input", "dark-target"]]
        for key, names in enumerate(layers, 1):
            press(page, str(key))
            images = page.locator("#stage img").all()
            assert [image.get_attribute("alt") for image in images] == names
            for image in images:
                expect(image).to_have_js_property("naturalWidth", 512)
        width = images[0].bounding_box()["width"]
        press(page, "z")
        assert images[0].bounding_box()["width"] == pytest.approx(2 * width)


def test_a_failed_save_is_shown_and_taken_back(browser, captured):
    with reviewing(browser, captured) as page:
        (captured.path / "decisions.csv").write_text("no header")
        press(page, "r")
        expect(page.locator("#error")).to_contain_text("has no header")
        expect(page.locator("#count")).to_have_text("0 of 6 decided")


def test_a_long_queue_draws_only_what_is_in_sight(browser, drawn_copy):
    edit_manifest(drawn_copy.path, lambda rows: rows.extend(rows[0] | {"id": f"{n:016x}"} for n in range(15000 - 48)))
    with reviewing(browser, drawn_copy) as page:
        expect(page.locator("#count")).to_have_text("0 of 15,000 decided")
        page.eval_on_selector("#queue", "queue => queue.scrollTop = queue.scrollHeight")
        expect(page.locator(".row[aria-current=true]")).to_have_count(0)
        assert 5 < page.locator(".row").count() < 30


def test_synth_applies_a_review(browser, drawn_copy):
    before = set(drawn_copy.samples["id"])
    with reviewing(browser, drawn_copy) as page:
        rejected = page.inner_text("#name")
        press(page, "m", "r")
    hldata.synth(out=drawn_copy.path)
    assert before - set(hldata.open(drawn_copy.path).samples["id"]) == {rejected}


def test_the_static_report_shows_its_samples_and_names_as_text(browser, captured):
    page = browser.new_page()
    page.goto((captured.path / "report.html").as_uri())
    assert MARKUP in page.inner_text("body")
    assert page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth)") == [512] * 7


def test_other_hosts_and_origins_are_refused(captured):
    client = create_app(captured).test_client()
    save = f"/{client.get('/cases').json['edition']}/decisions"
    assert client.get("/cases", headers={"Host": "other.example"}).status_code == 400
    assert client.get("/cases", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    for origin in ("http://other.example", "http://localhost:1", "null"):
        assert client.post(save, json={0: "reject"}, headers={"Origin": origin}).status_code == 403
    assert client.post(save, data='{"0": "reject"}').status_code == 415
    assert [client.post(save, json=body).status_code for body in ({-1: "reject"}, {0: "burn"}, [])] == [400] * 3
    assert (captured.path / "decisions.csv").read_text().count("\n") == 1


def test_saving_keeps_a_sheet_as_its_author_laid_it_out(captured):
    before = "\ufeffTuesday's shoot\nNote;File;Decision;Scene\nsoft;SHAKEN.JPG;reject\n;only.jpg;move;1.jpg\n"
    (captured.path / "decisions.csv").write_text(before, encoding="utf-8")
    client = create_app(captured).test_client()
    listing = client.get("/cases").json
    numbers = {case["name"]: n for n, case in enumerate(listing["cases"])}
    assert listing["cases"][numbers["club/shaken.jpg"]]["verdict"] == "reject"
    changes = {numbers["club/shaken.jpg"]: None, numbers["lone/only.jpg"]: "accept", numbers["=1+1.jpg"]: "reject"}
    client.post(f"/{listing['edition']}/decisions", json=changes)
    after = before.replace("JPG;reject", "JPG;").replace("move", "accept") + ";'=1+1.jpg;reject;\n"
    assert (captured.path / "decisions.csv").read_text(encoding="utf-8") == after
