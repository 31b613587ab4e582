"""Seeded properties of geometry, splits, pairing and the manifest."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import hldata
from hldata.imaging.geometry import Frame, corners, project, quarter_turns, rescaling
from hldata.release.identity import split_of
from hldata.release.schema import MANIFEST, SPLITS, Sample, Word
from hldata.release.store import changing
from hldata.sources.dataset import apply_layout
from hldata.sources.layouts import built_in
from hldata.sources.walk import File


@pytest.fixture(params=range(5))
def rng(request):
    return np.random.default_rng(request.param)


def test_a_window_keeps_proportions_and_stays_inside_its_source(rng):
    for _ in range(40):
        size = tuple(rng.integers(32, 600, 2).tolist())
        source = tuple((size * rng.uniform(1, 6, 2)).astype(int).tolist())
        for fit in ("crop", "pad"):
            window = Frame(size, fit).window(source, rng.random((12, 16), np.float32))
            edges = project(window.warp, np.array([[-0.5, -0.5], np.subtract(window.content, 0.5)])) + 0.5
            assert edges.min() > -1e-6 and (edges[1] < np.add(source, 1e-6)).all()
            assert window.warp[0, 0] == pytest.approx(window.warp[1, 1], rel=1 / min(window.content))
            assert window.pad(np.zeros(window.content[::-1], np.uint8)).shape == size[::-1]
            assert window.content == size or fit == "pad"


def test_turns_and_rescalings_equal_numpys(rng):
    width, height = rng.integers(2, 40, 2).tolist()
    image = rng.random((height, width))
    for turns in range(4):
        turned = np.rot90(image, turns)
        points = np.argwhere(turned)[:, ::-1]
        x, y = project(quarter_turns((width, height), turns), points).round().astype(int).T
        assert np.array_equal(image[y, x], turned.ravel())
    there_and_back = rescaling((width, height), (77, 31)) @ rescaling((77, 31), (width, height))
    assert project(there_and_back, corners((width, height))) == pytest.approx(corners((width, height)))


def test_a_larger_train_share_only_moves_subjects_towards_train(rng):
    for subject in map(str, rng.integers(2**60, size=200)):
        train, val, test = rng.dirichlet([1, 1, 1])
        before, after = (
            split_of(subject, [train, val, test], 3),
            split_of(subject, [train + test / 2, val, test / 2], 3),
        )
        assert SPLITS.index(after) <= SPLITS.index(before)
        assert split_of(subject, [train, 0, test], 3) != "val"


def test_pairing_goes_by_key_and_accounts_for_every_file(rng):
    inputs, targets = (set(rng.integers(60, size=40).tolist()) for _ in range(2))
    names = [f"Input/{key}.png" for key in inputs] + [f"gt/{key}.JPG" for key in targets]
    files = [File(Path(name), name) for name in rng.permutation(names).tolist()]
    dataset = apply_layout("folders", built_in()["folders"], files)
    assert {(item.input.name, item.target.name) for item in dataset.items} == {
        (f"Input/{key}.png", f"gt/{key}.JPG") for key in inputs & targets
    }
    assert sorted(int(Path(file.source_file).stem) for file in dataset.unused) == sorted(inputs ^ targets)


def test_the_manifest_returns_what_was_written(rng, tmp_path):
    def text():
        return "".join(rng.choice(list('a"\\\n\t=<名🙂 ,\x01'), rng.integers(12)))

    def maybe(value):
        return value if rng.random() < 0.6 else None

    samples = [
        Sample(
            **{name: text() for name in ("id", "scene_id", "subject_id", "input", "source", "input_sha256")},
            split=str(rng.choice(SPLITS)),
            kind=maybe("blur"),
            source_file=maybe(text()),
            width=int(rng.integers(2**31)),
            height=1,
            match=maybe(rng.normal() * 10.0 ** rng.integers(-30, 30)),
            warp=maybe(rng.normal(size=9).tolist()),
            words=maybe([Word(text(), rng.random(4).tolist()) for _ in range(rng.integers(3))]),
        )
        for _ in range(50)
    ]
    with changing(tmp_path / "out", "synth") as store:
        store.add(samples)
        store.commit()
    assert list(hldata.open(tmp_path / "out").rows(MANIFEST)) == list(map(asdict, samples))
