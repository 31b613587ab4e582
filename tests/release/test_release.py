import json
import shutil
from collections import Counter
from hashlib import sha256
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import hldata
from helpers import card, contents, save
from hldata.imaging.metrics import psnr
from hldata.release import schema, store
from hldata.release.identity import split_of
from hldata.release.store import changing

MANIFESTS = Path(__file__).parents[2] / "manifests"


def make(out, **options):
    return hldata.synth(out=out, **{"count": 2, "size": "128x96"} | options)


def test_published_schema_is_current(drawn):
    published = json.loads((MANIFESTS / "schema.json").read_text())
    assert published == schema.describe(), "run: make schema"
    for name in (schema.MANIFEST, schema.LEDGER):
        written = [(field.name, str(field.type), field.nullable) for field in pq.read_schema(drawn.path / name)]
        assert written == [(column["name"], column["type"], column["nullable"]) for column in published[name]]


def test_frozen_version_one_opens_whole():
    release = hldata.open(MANIFESTS / "v1")
    assert release.info["format_version"] == 1
    assert list(release.samples["kind"]) == ["highlight", "blur", "highlight_blur"]
    for (_, row), images in zip(release.samples.iterrows(), release, strict=True):
        assert sha256((release.path / row["input"]).read_bytes()).hexdigest() == row["input_sha256"]
        assert images.input.shape == images.target.shape == (64, 96, 3)
        assert psnr(hldata.replay(release, row["id"]), images.input) > 45
        assert images.mask.mean() == pytest.approx(row["glare_area"])


def test_a_moved_release_gives_its_images(drawn, tmp_path):
    release = hldata.open(shutil.copytree(drawn.path, tmp_path / "名片", ignore=shutil.ignore_patterns(".hldata")))
    assert len(release) == 48
    assert np.array_equal(release[release.samples["id"][4]].input, drawn[4].input)


def test_splits_follow_their_shares():
    counts = Counter(split_of(str(subject), [0.7, 0.2, 0.1], 0) for subject in range(5000))
    assert [counts[split] / 5000 for split in ("train", "val", "test")] == pytest.approx([0.7, 0.2, 0.1], abs=0.02)
    assert {split_of(str(subject), [0, 0, 1], 0) for subject in range(200)} == {"test"}


def test_foreign_and_overlapping_folders_are_refused(tmp_path):
    photo = save(tmp_path / "photos" / "input" / "a.png", card())
    before = contents(tmp_path)
    for source, out, cause in (
        (None, tmp_path / "photos", "holds other files"),
        (photo.parent, photo.parent / "release", "overlaps"),
        (photo.parent, tmp_path, "overlaps"),
        (None, photo, "is a file"),
    ):
        with pytest.raises(hldata.HldataError, match=cause):
            hldata.synth(source, out)
    assert contents(tmp_path) == before


def test_a_release_of_another_source_or_command_is_not_replaced(tmp_path):
    make(tmp_path / "out")
    photos = save(tmp_path / "photos" / "a.png", card()).parent
    for command in (hldata.synth, hldata.ingest):
        with pytest.raises(hldata.HldataError, match="Name another folder"):
            command(photos, tmp_path / "out")


def test_an_interrupted_first_write_is_unfinished_and_can_be_rerun(tmp_path):
    with pytest.raises(KeyboardInterrupt), changing(tmp_path / "out", "synth") as release:
        release.images.put("input", "0" * 16, card())
        raise KeyboardInterrupt
    with pytest.raises(hldata.HldataError, match="unfinished"):
        hldata.open(tmp_path / "out")
    make(tmp_path / "out")
    make(tmp_path / "unbroken")
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")


@pytest.mark.parametrize("survived", range(4))
def test_a_release_is_whole_wherever_its_commit_is_cut(tmp_path, monkeypatch, survived):
    make(tmp_path / "out")

    def cut(out):
        if (committed := out / ".hldata" / "committed").exists():
            for name in (schema.MANIFEST, schema.LEDGER, "release.json")[:survived]:
                (committed / name).replace(out / name)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(store, "_move_into_place", cut)
        make(tmp_path / "out", count=3)
    assert [finding.problem for finding in hldata.verify(tmp_path / "out").findings] == ["stray"]
    release = hldata.open(tmp_path / "out")
    assert release.info["samples"] == len(list(release)) == 9
    make(tmp_path / "out", count=4)
    make(tmp_path / "unbroken", count=4)
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")


def test_a_users_own_files_in_a_release_are_left_alone(tmp_path):
    make(tmp_path / "out")
    mine = save(tmp_path / "out" / "input" / "mine.png", card())
    make(tmp_path / "out", seed=1, force=True)
    assert mine.exists()
    assert len(list(mine.parent.iterdir())) == 7


def test_two_writers_exclude_each_other(tmp_path):
    with changing(tmp_path / "out", "synth"), pytest.raises(hldata.HldataError, match="Another hldata"):
        make(tmp_path / "out")


def test_bad_releases_are_named(drawn, tmp_path):
    with pytest.raises(hldata.HldataError, match="points outside"):
        drawn.image("../secret.png")
    with pytest.raises(hldata.HldataError, match="not a release"):
        hldata.open(tmp_path)
    (tmp_path / "release.json").write_text(json.dumps(drawn.info | {"format_version": 2}))
    with pytest.raises(hldata.HldataError, match="Upgrade"):
        hldata.open(tmp_path)
