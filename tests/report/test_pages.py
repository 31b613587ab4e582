"""The release's and the audit's pages, each sent alone and opened on a phone."""

import shutil

import pytest

import hldata
from helpers import card, save, shoot

MARKUP = "club/<img onerror=alert(1) src=x>.jpg"


@pytest.fixture
def on_a_phone(browser, tmp_path):
    page = browser.new_page(viewport={"width": 360, "height": 740})

    def show(folder):
        page.goto(shutil.copy(folder / "report.html", tmp_path / "sent.html").as_uri())
        assert page.eval_on_selector_all("img", "all => all.length > 0 && all.every(image => image.naturalWidth)")
        assert (
            page.eval_on_selector_all(
                "body *", "all => Math.max(...all.map(each => each.getBoundingClientRect().right))"
            )
            <= 360
        )
        assert page.locator("h2").nth(1).inner_text() == "What to do next"
        return page.locator("h2").first.inner_text(), page.inner_text("body")

    yield show
    page.close()


def test_a_releases_page_stands_alone_and_says_what_is_lacking(captured, drawn, on_a_phone):
    headline, text = on_a_phone(captured.path)
    assert headline == "Usable, with reservations" and MARKUP in text
    assert "no pair with a true target" in text and "no target for 1 shot." in text and "left out 1 of 6 photos" in text
    assert "Each input was rendered from its own target" in on_a_phone(drawn.path)[1]


def test_a_release_without_pairs_is_not_called_usable(tmp_path, on_a_phone):
    save(tmp_path / "photos" / "only.jpg", card())
    hldata.ingest(tmp_path / "photos", tmp_path / "release")
    headline, text = on_a_phone(tmp_path / "release")
    assert headline == "Not fit to train on" and "train-baseline" not in text


def test_an_audits_page_tells_sound_pairs_from_misaligned_ones_by_the_photos_names(captured, tmp_path, on_a_phone):
    hldata.audit(captured.path, tmp_path / "sound")
    headline, text = on_a_phone(tmp_path / "sound")
    assert headline == "Good to train on" and MARKUP in text and "input/" not in text
    save(tmp_path / "data" / "moved.png", shoot(card(), glare=(0.5, 0.5), move=(3, 0)))
    save(tmp_path / "data" / "moved_gt.png", card())
    hldata.audit(tmp_path / "data", tmp_path / "moved")
    headline, text = on_a_phone(tmp_path / "moved")
    assert headline == "Mend it before you train on it" and "Misaligned by over 0.5 px: 1 of 1 pair" in text
    assert "--repair" in text
