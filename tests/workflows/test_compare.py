import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

import hldata
from helpers import describe, save
from hldata.baseline.ocr import Piece, character_error_rate
from hldata.report.comparison_figure import inset_box

BOTH, ODD = ["cards", "drawn"], r"[Ours] 50%_&#$^~\{<b>|"


def write_outputs(folder, share, name="{}.png"):
    """A method that takes `share` of the error away."""
    for release in map(hldata.open, BOTH):
        for sample_id, images in zip(release.samples["id"], release, strict=True):
            output = np.rint(images.input + share * (images.target.astype(float) - images.input)).astype(np.uint8)
            save(Path(folder, name.format(sample_id)), output)


def test_the_table_the_scores_and_the_figure(cards):
    describe("cards", "scene,split,source,setting", "*,test,Real & rare,inside")
    write_outputs("half", 0.5, "visualization/{}_NAFNet.png")
    write_outputs("half", 1, "visualization/{}_gt.png")
    write_outputs("most", 0.75)
    result = hldata.compare(BOTH, "out", method={"NAFNet": "half", ODD: "most"}, ocr="off")
    scores = pd.read_csv("out/scores.csv", dtype={"id": str}).set_index(["method", "id"])
    first = hldata.open("cards").samples["id"][0]
    expected = peak_signal_noise_ratio(hldata.open("cards")[first].target, np.asarray(Image.open(f"most/{first}.png")))
    assert scores.loc[(ODD, first), ["psnr", "setting"]].tolist() == [pytest.approx(expected), "inside"]
    assert len(scores) == 3 * result["datasets"]["All"]["pairs"]

    cells = result["datasets"]["Real & rare"]["cells"]["psnr"]  # Halving the error gains 6.02 dB, on every image.
    assert [cell["difference"] for cell in cells.values()] == pytest.approx([-12.04, -6.02, 0], abs=0.1)
    assert cells["NAFNet"]["interval"] is None  # Three subjects are too few.
    evaluated = hldata.evaluate(BOTH, outputs="half", ocr="off")["overall"]["psnr"]
    table = pd.read_csv("out/table.csv", index_col="method")["All psnr"]
    assert [table["Input"], table["NAFNet"]] == pytest.approx([evaluated["input"], evaluated["output"]])
    assert f"| **{cells[ODD]['mean']:.2f}** |" in Path("out/table.md").read_text(encoding="utf-8")
    assert "{<b>" not in Path("out/report.html").read_text(encoding="utf-8")
    assert Path("out/figure.pdf").read_bytes().count(b"/Subtype /Image") >= 3 * 4 * 2 - 2

    if shutil.which("pdflatex"):
        Path("paper.tex").write_text(
            r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
            r"\input{out/table}\includegraphics[width=\linewidth]{out/figure.pdf}\end{document}"
        )
        subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, stdin=subprocess.DEVNULL)

    Path("out/table.tex").write_text("Mine")
    again = hldata.compare(BOTH, "out", method="NAFNet=half", by="Setting", example=first, ocr="off", on="all")
    assert again["datasets"]["All"]["cells"]["psnr"]["Input"]["interval"] == pytest.approx([-6.02, -6.02], abs=0.3)
    assert list(again["datasets"]) == ["inside", "Not stated", "All"] and again["examples"] == [first]
    assert Path("out/table-edited-1.tex").read_text() == "Mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "drawn/input"}, "give NAME=FOLDER_OR_RUN"),
        ({"method": ["A=drawn/input", "a=drawn/input"]}, "that name is taken"),
        ({"method": "A=drawn/target"}, "--method A: drawn.target lacks"),
        ({"method": "A=drawn/input", "by": "setting"}, "no column 'setting'"),
        ({"method": "A=drawn/input", "example": "12"}, "not among the pairs"),
    ],
)
def test_mistakes_are_named(cards, options, message):
    with pytest.raises(hldata.HldataError, match=message):
        hldata.compare("drawn", "out", **options)
    assert not Path("out").exists()


def test_copies_of_the_targets_are_not_taken_for_outputs(cards):
    write_outputs("results", 0.5, "{}_NAFNet.png")
    write_outputs("results", 1, "GT/{}.png")
    scores = hldata.evaluate("drawn", outputs="results", ocr="off")
    assert scores["psnr_gain_db"] == pytest.approx(6.02, abs=0.2)
    assert "_NAFNet.png are scored, not those like GT/" in scores["notes"][-1]


def test_the_notes_say_what_was_not_scored(cards):
    assert hldata.evaluate(BOTH, outputs="drawn/input", ocr="off")["notes"] == [
        "Word recall and the character error rate were not measured.",
        "cards has no labelled pairs in test, so it is not scored.",
    ]


def test_a_transcript_is_the_truth(cards, monkeypatch):
    monkeypatch.setattr("hldata.baseline.ocr.Reader.__init__", lambda *_, **__: None)
    monkeypatch.setattr("hldata.baseline.ocr.Reader.pieces", lambda *_: [Piece("Bus stap", np.zeros((4, 2)))])
    describe("cards", "scene,transcript,split", "outdoor,BUS STOP,test")
    overall = hldata.evaluate("cards", outputs="cards/input", ocr="on")["overall"]
    assert (overall["recall"]["output"], overall["cer"]["output"]) == (0.5, pytest.approx(1 / 7))


def test_the_character_error_rate_is_levenshteins():
    @cache
    def distance(a, b):
        if not (a and b):
            return len(a + b)
        return min(distance(a[1:], b) + 1, distance(a, b[1:]) + 1, distance(a[1:], b[1:]) + (a[0] != b[0]))

    rng = np.random.default_rng(0)
    for _ in range(200):
        read, truth = ("".join(rng.choice(list("abc"), rng.integers(least, 12))) for least in (0, 1))
        assert character_error_rate([read], [truth]) == min(1, distance(read, truth) / len(truth))
    assert character_error_rate(["Total 12.5O", "HARBOUR club"], ["Harbour", "Club", "Total", "12.50"]) == 1 / 21


def test_a_word_that_the_frame_cuts_is_no_error():
    corners = np.array([[0, 10], [140, 10], [140, 30], [0, 30]])
    assert Piece("til 28.05 2035", corners).within([[42, 12, 88, 28], [102, 12, 138, 28]]) == "28.05 2035"
    assert Piece("til 28.05 2035", corners[[0, 3, 2, 1], ::-1]).within([[12, 42, 28, 88]]) == "28.05"


def test_the_inset_lies_on_spoilt_text():
    target, text = np.zeros((200, 300, 3), np.uint8), np.zeros((200, 300), np.float32)
    text[20:40, 20:100] = text[150:170, 180:260] = 50
    shot = target.copy()
    shot[100:, 150:] = 80
    shot[60:120, :140] = 255
    left, top, width, height = inset_box(shot, target, text)
    assert (left + width / 2, top + height / 2) == pytest.approx((220, 160), abs=2)
