import numpy as np
import pandas as pd
import pytest

import hldata
from helpers import save
from hldata.baseline.corpus import load_corpus
from hldata.baseline.ocr import Piece, unread_notes
from hldata.baseline.scoring import mean_interval, score_samples, summarise, untouched
from hldata.baseline.verdict import check_start, check_words, decide

CLEAR = {"gain": 2, "interval": [1, 3]}


def scores_of(**columns):
    """Eight subjects, each with a blurred pair and a sharp one. A column is given as its value for the two kinds."""
    rows = pd.DataFrame({"subject_id": np.repeat(range(8), 2), "kind": ["blur", "highlight"] * 8})
    rows = rows.assign(source="s", grade="mild", reference_kind="source", facts=None)
    return summarise(rows.assign(**{name: np.resize(values, 16) for name, values in columns.items()}), "test")


def test_words_lost_on_one_kind_fail_a_run_that_gains_overall():
    scores = scores_of(recall_input=[0.4, 0.9], recall_output=[0.8, 0.8])
    assert scores["overall"]["recall"]["interval"][0] > 0
    assert decide([], check_words(scores), 8, 1000, CLEAR) == (
        "fail",
        "The network loses words over highlight pairs (-0.100).",
    )


def test_a_pass_claims_only_what_was_checked():
    by_chance = scores_of(recall_input=0.8, recall_output=[0.9, 0.9, 0.68, 0.68])
    assert decide([], check_words(by_chance), 8, 1000, CLEAR)[1].endswith("dB. No loss of words shows.")
    assert decide([], check_words(scores_of()), 8, 1000, CLEAR)[1].endswith("dB. Its effect on words was not judged.")


@pytest.mark.parametrize(
    ("start", "verdict", "words"),
    [
        (24, "pass", "1.00 more than the starting"),
        ([24, 24, 26, 26], "inconclusive", "chance"),
        (26, "fail", "lowered"),
    ],
)
def test_a_gain_over_the_input_is_not_enough_for_a_run_that_was_given_a_start(start, verdict, words):
    overall = scores_of(psnr_input=20, psnr_start=start, psnr_output=25)["overall"]
    found, reason = decide([], check_start(overall), 8, 1000, overall["psnr"])
    assert found == verdict and words in reason


def test_four_subjects_give_no_interval():
    values = pd.Series(np.arange(20.0))
    assert mean_interval(values, values % 4) is None
    assert mean_interval(values, values % 5) == pytest.approx([8.3, 10.7], abs=0.3)


def test_one_perfect_output_does_not_carry_the_mean(drawn, tmp_path):
    blurred = drawn.samples.index[drawn.samples["kind"] == "blur"]
    for n in blurred:
        save(tmp_path / f"{drawn.samples['id'][n]}.png", drawn[n].target if n == blurred[0] else drawn[n].input)
    figure = hldata.evaluate(drawn.path, outputs=tmp_path, ocr="off", on="all", where="kind=blur")["overall"]["psnr"]
    first = drawn[blurred[0]]
    before = 10 * np.log10(255**2 / np.mean((first.input - first.target.astype(float)) ** 2))
    assert figure["gain"] == pytest.approx((50 - before) / len(blurred)) and figure["interval"][0] == 0


def test_each_kind_is_read_as_often(drawn):
    class Reader:
        def pieces(self, _):
            return [Piece("word", np.zeros((4, 2)))]

    scored = score_samples(load_corpus([drawn.path])[:18], untouched, Reader(), 2)
    assert scored.groupby("kind")["recall_output"].count().tolist() == [2, 2, 2]


def test_the_extra_is_asked_for_only_where_it_would_be_used(monkeypatch):
    monkeypatch.setattr("hldata.baseline.ocr.is_installed", lambda: False)
    assert "extra" in unread_notes("auto")[0] and "extra" not in unread_notes("off")[0]
