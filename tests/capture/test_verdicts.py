"""Verdicts and the choice of a reference, from measurements alone."""

import pytest

from hldata.capture.compare.measure import Measurements
from hldata.capture.decide.reference import is_confirmed
from hldata.capture.decide.verdict import ADVICE, fault_of, fault_of_pair, kind_in
from hldata.checks.pairs import PairFlaws
from hldata.settings import IngestSettings

SETTINGS = IngestSettings()


@pytest.mark.parametrize(
    ("numbers", "reason"),
    [
        ({"glare_area": 0.6, "blur_radius": 5}, None),
        ({"shaken": True, "relation": "moved"}, "shake"),
        ({"relation": "moved", "occluded_area": 0.1}, "subject_moved"),
        ({"washed_share": 0.7, "relation": "unrelated"}, "washed_out"),
        ({"relation": "unrelated"}, "unaligned"),
        ({"occluded_area": 0.05, "relation": "other_print"}, "occluded"),
        ({"relation": "other_print"}, "other_subject"),
        ({"relation": "same_desk"}, "other_subject"),
    ],
)
def test_a_rejection_names_the_cause_and_not_its_symptom(numbers, reason):
    assert fault_of(Measurements(**numbers), SETTINGS) == reason
    assert reason is None or ADVICE[reason]


def test_only_an_unaligned_shot_cannot_be_accepted():
    assert fault_of(Measurements(shaken=True, occluded_area=0.3), SETTINGS, accepted=True) is None
    assert fault_of(Measurements("unrelated"), SETTINGS, accepted=True) == "unaligned"


def test_the_kind_follows_the_thresholds():
    kinds = [kind_in(Measurements(glare_area=g, blur_radius=b), SETTINGS) for g in (0.0005, 0.1) for b in (0.5, 3)]
    assert kinds == [None, "blur", "highlight", "highlight_blur"]


@pytest.mark.parametrize(
    ("flaws", "reason"),
    [
        (PairFlaws(True, shift=0.1, tone=1), None),
        (PairFlaws(None), None),
        (PairFlaws(False), "other_subject"),
        (PairFlaws(True, shift=2, tone=9), "misaligned"),
        (PairFlaws(True, sharper_share=0.5), "soft_target"),
        (PairFlaws(True, brighter_share=0.1, tone=9), "glare_in_target"),
        (PairFlaws(True, tone=9), "other_tone"),
    ],
)
def test_the_last_gate(flaws, reason):
    assert fault_of_pair(flaws) == reason


def test_a_reference_is_sharp_all_over():
    assert not is_confirmed([Measurements(), Measurements(sharper_share=0.3)], is_hand_held=False)
    assert is_confirmed([Measurements(), Measurements("other_print", sharper_share=0.3)], is_hand_held=False)
