"""The review page in Chromium, from a decision through to the release and the training set."""

import mimetypes
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

import hldata
from helpers import camera_card, card, decide, describe, edit_manifest, save, shoot
from hldata.outputs import locked
from hldata.report.review import review_server

MARKUP = "club/<img onerror=alert(1) src=x>.jpg"


@contextmanager
def serving(root):
    server = review_server(root)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield f"http://127.0.0.1:{server.port}/"
    server.shutdown()
    server.server_close()


@contextmanager
def tab(browser, address):
    page, troubles = browser.new_page(), []
    page.set_default_timeout(10_000)
    page.on("dialog", troubles.append)
    page.on("pageerror", troubles.append)
    page.on("request", lambda request: request.url.startswith(address) or troubles.append(request.url))
    page.goto(address)
    page.wait_for_selector(".card")
    yield page
    page.close()
    assert troubles == []


@contextmanager
def reviewing(browser, root):
    with serving(root) as address, tab(browser, address) as page:
        yield page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#saved")).not_to_have_text("Saving…")


def open_shot(page, name):
    if page.is_visible("#scene"):
        press(page, "Escape")
    page.fill("#search", name)
    expect(page.locator("#count")).to_contain_text(", 1 shot")
    page.click("#cards .card")
    expect(page.locator("#name")).to_have_text(name)


def answer(page, label):
    page.locator("dialog button", has_text=label).click()
    press(page)


def apply(page):
    page.click("[data-do=apply]")
    expect(page.locator("#notice")).to_contain_text("Applied", timeout=60_000)
    press(page)


def rows(root):
    return (root / "decisions.csv").read_text().splitlines()[1:]


def files(root):
    return hldata.open(root).files.set_index("source_file")


def trained_on(root, **options):
    names = files(root).reset_index().set_index("photo_id")["source_file"]
    return {names[item["id"]] for item in hldata.open(root).dataset("train", **options)}


def test_a_stray_shot_is_moved_and_applied_without_its_card(browser, muddled):
    before = trained_on(muddled)
    with reviewing(browser, muddled) as page:
        press(page, "Enter")
        expect(page.locator("#name")).to_have_text("a/stray.jpg")  # The least certain of all.
        expect(page.locator("[data-do=accept]")).to_be_disabled()
        press(page, "a", "v")
        page.keyboard.type("b/")
        expect(page.locator("dialog .card")).to_have_count(1)
        press(page, "Enter")
        expect(page.locator("#verdict")).to_have_text("moves to b/0.jpg · to apply")
        open_shot(page, "b/shaken.jpg")
        press(page, "a")
        open_shot(page, "c/1.jpg")
        press(page, "r")
        assert rows(muddled) == ["a/stray.jpg,move,b/0.jpg", "b/shaken.jpg,accept,", "c/1.jpg,reject,"]
        apply(page)
        expect(page.locator("#notice")).to_contain_text("2 pairs gained, 1 lost")
        open_shot(page, "a/stray.jpg")
        expect(page.locator("figcaption")).to_have_text(["Input", "Target, captured"])
        expect(page.locator("#stage img").last).to_have_js_property("naturalWidth", 96)
        expect(page.locator("[data-do=apply]")).to_be_disabled()
    assert trained_on(muddled) == before - {"c/1.jpg"} | {"a/stray.jpg", "b/shaken.jpg"}


def test_scenes_are_split_joined_and_described(browser, muddled):
    with reviewing(browser, muddled) as page:
        open_shot(page, "a/2.jpg")
        page.click(".tile[title='a/3.jpg']", modifiers=["Control"])
        press(page, "s", "Escape")
        page.fill("#search", "1.jpg")
        expect(page.locator("#count")).to_have_text("3 of 3 scenes, 3 shots")
        for name in ("b/0.jpg", "c/0.jpg"):
            page.get_by_label(f"Select {name}").click()
        press(page, "t")
        page.get_by_label("New column").fill("Light source")
        page.get_by_label("Its value").fill("torch")
        answer(page, "Save")
        assert trained_on(muddled, where={"light_source": "torch"}) == {"b/1.jpg", "b/2.jpg", "c/1.jpg", "c/2.jpg"}
        press(page, "l")
        answer(page, "Mark as one subject")
        apply(page)
        page.select_option("#column", "light_source")
        page.select_option("#value select", "torch")
        expect(page.locator("#count")).to_have_text("2 of 4 scenes, 2 shots")
    scenes, subjects = files(muddled)["scene_id"], files(muddled)["subject_id"]
    assert scenes["a/2.jpg"] == scenes["a/3.jpg"] != scenes["a/1.jpg"] and subjects["a/2.jpg"] == subjects["a/1.jpg"]
    assert subjects["b/1.jpg"] == subjects["c/1.jpg"] != subjects["a/1.jpg"] and scenes["b/1.jpg"] != scenes["c/1.jpg"]


def test_the_window_that_is_drawn_is_the_one_that_is_released(browser, muddled):
    with reviewing(browser, muddled) as page:
        open_shot(page, "c/1.jpg")
        press(page, "w")
        page.get_by_label("Size").fill("144")
        page.focus(".photo")
        press(page, *["ArrowRight"] * 10)
        photo, outline = (page.locator(name).bounding_box() for name in (".photo", ".outline"))
        press(page, "Enter")
        apply(page)
    corner = np.array([outline[axis] - photo[axis] for axis in "xy"]) * 256 / photo["width"]
    warp = np.reshape(hldata.open(muddled).samples.set_index("source_file")["warp"]["c/2.jpg"], (3, 3))
    assert corner[0] == pytest.approx((256 - 144) / 2 + 25.6, abs=3)
    assert warp[:2, 2] == pytest.approx(corner, abs=1.5) and warp[0, 0] == pytest.approx(144 / 96, abs=0.02)


def test_a_reload_keeps_the_filters_the_place_the_view_and_undo(browser, muddled):
    with reviewing(browser, muddled) as page:
        page.select_option("#column", "glare_area")
        page.fill("#value input", "> 0.1%")
        press(page, "Enter")
        expect(page.locator("#count")).to_have_text("3 of 3 scenes, 7 shots")
        press(page, "ArrowRight", "Enter")
        rejected = page.inner_text("#name")
        press(page, "r", "3", "z")
        shown, position = page.inner_text("#name"), page.inner_text("#position")
        page.reload()
        expect(page.locator("#name")).to_have_text(shown)
        expect(page.locator("#position")).to_have_text(position)
        expect(page.locator("#stage")).to_have_class("wipe zoomed")
        assert rows(muddled) == [f"{rejected},reject,"] and shown != rejected
        press(page, "u")
        expect(page.locator("#name")).to_have_text(rejected)
        expect(page.locator("#decided")).to_have_text("0 of 12 shots decided")
        page.go_back()
        expect(page.locator(".chip")).to_have_text("glare area: > 0.1% ✕")
    assert rows(muddled) == []


def test_the_page_follows_an_ingest_and_a_restart(browser, muddled):
    first_run = serving(muddled)
    with tab(browser, first_run.__enter__()) as page:
        open_shot(page, "b/shaken.jpg")
        decide(muddled, "b/shaken.jpg,accept")
        camera_card(muddled.with_name("card"), 7, 1)
        hldata.ingest(muddled.with_name("card"), muddled)
        expect(page.locator("figcaption")).to_have_text(["Input", "Target, captured"])
        expect(page.locator("#decided")).to_have_text("1 of 15 shots decided")
        first_run.__exit__(None, None, None)
        page.keyboard.press("r")
        expect(page.locator("#trouble")).to_contain_text("does not answer")
        with serving(muddled):
            with locked(muddled):
                expect(page.locator("#trouble")).to_contain_text("Another hldata command")
            expect(page.locator("#saved")).to_have_text("Saved")
            expect(page.locator("#trouble")).to_be_hidden()
            expect(page.locator("#stage img").first).to_have_js_property("naturalWidth", 96)
    assert rows(muddled) == ["b/shaken.jpg,reject,,"]


def test_one_gesture_makes_one_decision_and_typing_none(browser, muddled):
    with reviewing(browser, muddled) as page:
        for control in ("#column", "#search"):
            page.focus(control)
            page.keyboard.type("r")
        expect(page.locator("#count")).to_have_text("1 of 3 scenes, 1 shot")
        page.fill("#search", "")
        expect(page.locator("#count")).to_have_text("3 scenes, 12 shots")
        press(page, "Enter", "Enter", "t")
        page.keyboard.type("r")
        press(page, "Escape")
        expect(page.locator("dialog")).to_have_count(0)
        page.dblclick("[data-do=reject]")
        press(page, "Enter")
        assert len(rows(muddled)) == 1
        page.keyboard.down("r")
        page.keyboard.down("r")
        press(page)
    assert len(rows(muddled)) == 2


def test_costs_are_shown_and_the_later_reference_stands(browser, muddled):
    with serving(muddled) as address, tab(browser, address) as one, tab(browser, address) as other:
        open_shot(one, "b/0.jpg")
        press(one, "r")
        expect(one.locator("dialog")).to_contain_text("b/0.jpg is the target of 2 pairs")
        press(one, "Enter")
        assert rows(muddled) == []
        open_shot(one, "b/shaken.jpg")
        open_shot(other, "b/1.jpg")
        press(one, "m")
        press(other, "m")
        expect(one.locator("dialog")).to_contain_text("is shaken. The scene's 2 pairs will probably be lost")
        answer(one, "Make reference")
        answer(other, "Make reference")
        assert rows(muddled) == ["b/1.jpg,reference,"]
        expect(one.locator("#verdict")).to_be_empty()
        open_shot(one, "c/0.jpg")
        press(one, "r")
        answer(one, "Reject")
        expect(one.locator("#summary")).to_contain_text("0 pairs")


def test_the_spot_holds_across_views_and_keys_pan_and_wipe(browser, captured, monkeypatch):
    def spot():
        """The middle of what is in sight, as shares of the picture, and the zoom."""
        frame, image = (page.locator(f"#stage {name}").first.bounding_box() for name in (".frame", "img"))
        middle = [
            (frame[at] + frame[side] / 2 - image[at]) / image[side] for at, side in (("x", "width"), ("y", "height"))
        ]
        return pytest.approx([*middle, image["width"] / frame["width"]], abs=0.01)

    monkeypatch.setattr(mimetypes, "guess_type", lambda *_, **__: ("text/plain", None))  # As a Windows registry may.
    with reviewing(browser, captured.path) as page:
        open_shot(page, MARKUP)
        page.mouse.move(0, 0)
        press(page, "z", "z", "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowUp")
        layers = [["shot", "other"]] * 3 + [["difference"], ["mask"], ["dark-shot", "dark-other"]]
        for key, names in enumerate(layers, 1):
            press(page, str(key))
            page.mouse.move(100 * key, 300)
            assert [image.get_attribute("alt") for image in page.locator("#stage img").all()] == names
            expect(page.locator("#stage img").last).to_have_js_property("naturalWidth", 512)
            assert spot() == [0.575, 0.4625, 4]
        press(page, ".", ".")
        expect(page.locator("#stage .frame div + div")).to_have_css("clip-path", "inset(0px 0px 0px 60%)")


def test_a_failed_save_is_shown_and_taken_back(browser, muddled):
    with reviewing(browser, muddled) as page:
        open_shot(page, "c/1.jpg")
        (muddled / "decisions.csv").write_text("no header")
        describe(muddled, "scene,split", "c,sometimes")
        press(page, "r")
        expect(page.locator("#notice")).to_contain_text("has no header")
        expect(page.locator("#trouble")).to_contain_text("split can't be 'sometimes'")
        expect(page.locator("#verdict")).to_be_empty()


def test_a_long_grid_draws_only_what_is_in_sight_and_keeps_its_place(browser, drawn_copy):
    more = [{"id": f"{n:016x}", "scene_id": f"{n // 3:016x}"} for n in range(1500 - 48)]
    edit_manifest(drawn_copy.path, lambda rows: rows.extend([rows[0] | each for each in more]))
    with reviewing(browser, drawn_copy.path) as page:
        expect(page.locator("#count")).to_have_text("500 scenes, 1,500 shots")
        press(page, "End")
        last = page.inner_text(".card[aria-current=true] .path")
        assert 3 < page.locator(".card").count() < 30
        page.reload()
        expect(page.locator(".card[aria-current=true] .path")).to_have_text(last)
        expect(page.locator(".card[aria-current=true]")).to_be_in_viewport()


def test_synth_applies_a_review(browser, drawn_copy):
    before = set(drawn_copy.samples["id"])
    with reviewing(browser, drawn_copy.path) as page:
        press(page, "Enter")
        rejected = page.inner_text("#name")
        press(page, "m", "v", "r")
    hldata.synth(out=drawn_copy.path)
    assert before - set(hldata.open(drawn_copy.path).samples["id"]) == {rejected}


def test_the_first_screen_gets_its_pictures_in_one_request(browser, muddled):
    with reviewing(browser, muddled) as page:
        expect(page.locator(".card img[src]")).to_have_count(12)
        expect(page.locator(".card img").last).not_to_have_js_property("naturalWidth", 0)
        asked = page.evaluate("performance.getEntriesByType('resource').map((each) => each.name)")
    assert sum(address.endswith("/thumbnails") for address in asked) == 1


def test_the_split_that_a_scene_is_in_can_be_pinned_and_pins_are_heeded(browser, muddled):
    describe(muddled, "scene,split", "c,test")
    with reviewing(browser, muddled) as page:
        open_shot(page, "c/1.jpg")
        for key, warning in (("v", "it will leak between the splits"), ("l", "c/0.jpg is pinned to test")):
            press(page, key)
            page.locator("dialog .card", has_text="b/0.jpg").click()
            expect(page.locator("dialog")).to_contain_text(warning)
            answer(page, "Cancel")
        open_shot(page, "b/1.jpg")
        press(page, "t")
        page.select_option("dialog [name=split]", "train")
        answer(page, "Save")
        expect(page.locator("#saved")).to_have_text("Saved")
    assert (muddled / "scenes.csv").read_text().splitlines()[-1] == f"{files(muddled)['scene_id']['b/1.jpg']},train"


def test_the_page_asks_before_a_wrong_pair_is_accepted(browser, tmp_path):
    covered = card(1).copy()
    covered[200:420, 420:600] = (150, 60, 40)
    save(tmp_path / "photos" / "club" / "0.jpg", shoot(card(1)))
    save(tmp_path / "photos" / "club" / "1.jpg", shoot(card(1), glare=(0.3, 0.35, 0.07), seed=1))
    save(tmp_path / "photos" / "club" / "hand.jpg", shoot(covered, glare=(0.2, 0.5, 0.07), seed=2))
    hldata.ingest(tmp_path / "photos", root := tmp_path / "release", workers=1, size="384x256")
    with reviewing(browser, root) as page:
        open_shot(page, "club/hand.jpg")
        press(page, "a")
        expect(page.locator("dialog")).to_contain_text("is partly covered")
        assert rows(root) == []
        answer(page, "Accept")
        expect(page.locator("#saved")).to_have_text("Saved")
    assert rows(root) == ["club/hand.jpg,accept,"]
