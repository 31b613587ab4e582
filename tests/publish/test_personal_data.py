from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import hldata
from helpers import describe, poster, save, shoot
from hldata.publish.personal_data import NOT_SEARCHED
from hldata.publish.personal_text import CARD, EMAIL, PHONE, personal_data_in

TEXTS = {
    CARD: [
        "4111 1111 1111 1111",
        "4111111111111112",
        "3782-822463-10005",
        "Card no: 1234567",
        "DE89 3704 0044 0532 0130 00",
        "4iiiiiiiiisiisis",
        "55OO OOO0 0000 0O04",
        "Receipt 4111111111111111",
    ],
    EMAIL: [
        "ada.obi@example.org",
        "E-mail:ada @ example. co.uk",
        "JUN＠EXAMPLE.COM",
        "ada©example.org",
        "ada(at)example.org",
        "ada.obigexample.org",
        "Email: adaeexample.de",
        "adaggmail.com",
    ],
    PHONE: [
        "+44 20 7946 0958",
        "(202) 555-0143",
        "202.555.0143",
        "Tel: 555 0143",
        "01 99 00 12 34",
        "01.99.00.12.34",
        "电话13800138000",
        "555-0143",
        "6123 4567",
        "O2O 7946 O958",
        "Bill 202-555-0143",
        "To order: 020 7946 0958",
        "Invoice 12 0205550143",
        "VAT 123456789 Tel 2025550143",
        "Receipt? Tel 2025550143",
    ],
    None: [
        "25/12/2018 8:13:39",
        "2018-12-25 20:13",
        "12.50 100.00 1,250.00",
        "4006381333931",
        "2 @ 4.50",
        "1999-2004",
        "Room 101",
        "www.example.org",
        "© 2019 Example Ltd.",
        "VAT Reg. No: 123456789",
        "(GST ID : 000123456780)",
        "Invoice # : AB20270301000125",
        "Bi11#:A002-1234567",
        "Inv No: A1X02/00054321",
    ],
}


@pytest.mark.parametrize(("kind", "texts"), TEXTS.items())
def test_what_counts_as_personal(kind, texts):
    assert {text: personal_data_in([text]) for text in texts} == {text: {kind} - {None} for text in texts}


def test_a_label_holds_for_its_number_where_ocr_finds_the_two_apart():
    assert personal_data_in(["Tax ID", "1234567890", "Tax ID 1234567890"]) == set()
    assert personal_data_in(["Tax ID 1234567890", "2025550143"]) == {PHONE}
    assert personal_data_in(["Invoice 2025550143", "Tel 2025550143"]) == {PHONE}


def test_export_stops_until_a_photographed_card_is_cleared(tmp_path):
    image = Image.fromarray(poster(5, (384, 264)))
    ImageDraw.Draw(image).rectangle((0, 90, 384, 170), (190, 190, 180))
    for place, group in enumerate(("4111", "1111", "1111", "1111")):
        ImageDraw.Draw(image).text((25 + 92 * place, 115), group, (20, 20, 20), ImageFont.load_default(22))
    for name, glare in (("1.png", None), ("2.png", (0.5, 0.5))):
        save(tmp_path / "photos" / name, shoot(np.asarray(image), glare=glare))
    hldata.ingest(tmp_path / "photos", release := tmp_path / "release", size="384x264")
    (subject,) = hldata.open(release).samples["subject_id"]
    with pytest.raises(hldata.HldataError, match=rf"{subject} \(2.png in .*\) shows a card number") as refusal:
        hldata.export(release, tmp_path / "hub", format="hf")
    assert "4111 1111" not in str(refusal.value) and not (tmp_path / "hub").exists()
    describe(release, "scene,personal data", "1.png,Cleared")
    assert hldata.export(release, tmp_path / "hub", format="hf", licence="MIT").notes == []
    assert "cleared the text of 1 of the 1" in (tmp_path / "hub/README.md").read_text()


def test_without_the_extra_only_transcripts_are_searched(cards, monkeypatch):
    monkeypatch.setattr("hldata.publish.personal_data.is_installed", lambda: False)
    assert NOT_SEARCHED in hldata.export("cards", "hub", format="hf").notes
    assert "3 photographed subjects was not searched" in Path("hub/README.md").read_text()
    describe("cards", "scene,transcript", "outdoor,Write to ada@example.org")
    (exposed,) = hldata.audit("cards", "audit")["personal_data"]["exposed"]
    assert exposed["holds"] == [EMAIL] and exposed["subject"] in Path("audit/report.html").read_text()
    hldata.synth("cards", "blurred", size="96x64")
    with pytest.raises(hldata.HldataError, match=exposed["subject"]):
        hldata.export("blurred", "other", format="hf")
    hldata.withdraw("cards", subject=exposed["subject"])
    assert hldata.export("cards", "hub", format="hf").samples == 4
