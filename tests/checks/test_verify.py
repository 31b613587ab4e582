import json
from hashlib import sha256
from pathlib import Path

import cv2
import numpy as np
import pytest

import hldata
from helpers import card, edit_manifest, run_cli, save, shoot, surface
from hldata.imaging.near_duplicates import nearly_identical, sketch
from hldata.imaging.png import encode_png
from hldata.parallel import Workers
from hldata.release.leaks import Shown, find_links

V1 = Path(__file__).parents[2] / "manifests" / "v1"


def found(*paths, **options):
    return [(finding.problem, finding.culprit) for finding in hldata.verify(paths, **options).findings]


def flip(path, place=-200):
    data = bytearray(path.read_bytes())
    data[place] ^= 4
    path.write_bytes(data)


def test_sound_releases_pass_together(drawn, captured):
    (captured.path / "input" / ".DS_Store").touch()
    assert found(drawn.path, captured.path) == found(V1) == []


def test_each_culprit_is_named(drawn_copy):
    root, samples = drawn_copy.path, drawn_copy.samples
    flip(root / samples["input"][4])
    (root / samples["target"][9]).unlink()
    (root / "input" / "extra.png").touch()
    expected = {("checksum", samples["input"][4]), ("missing", samples["target"][9]), ("stray", "input/extra.png")}
    assert set(found(root)) == expected
    result = run_cli("verify", root, "--workers", 1)
    assert result.returncode == 1
    assert all(culprit in result.stdout for _, culprit in expected)


@pytest.mark.parametrize("name", ["manifest.parquet", "files.parquet", "report.html"])
def test_a_changed_or_deleted_table_is_named(drawn_copy, name):
    flip(drawn_copy.path / name)
    assert ("checksum", name) in found(drawn_copy.path)
    (drawn_copy.path / name).unlink()
    assert found(drawn_copy.path) == [("missing", name)]


@pytest.mark.parametrize(
    ("change", "problem"),
    [({"split": "Train"}, "schema"), ({"mask": None}, "schema"), ({"width": 255}, "size")]
    + [({"input": name}, "outside") for name in ("../secret.png", "/etc/hosts", "C:/x.png", "input\\..\\..\\x.png")],
)
def test_a_wrong_row_is_found(drawn_copy, change, problem):
    edit_manifest(drawn_copy.path, lambda rows: rows[0].update(change))
    assert found(drawn_copy.path)[0][0] == problem


def test_a_link_cannot_lead_outside(drawn_copy, tmp_path):
    name = drawn_copy.samples["input"][0]
    (drawn_copy.path / name).symlink_to((drawn_copy.path / name).rename(tmp_path / "moved.png"))
    assert found(drawn_copy.path) == [("outside", name)]
    with pytest.raises(hldata.HldataError, match="outside"):
        hldata.export(drawn_copy.path, tmp_path / "out", format="folders")


def test_too_new_and_damaged_headers(drawn_copy):
    (drawn_copy.path / "release.json").write_text(json.dumps(drawn_copy.info | {"format_version": 2}))
    with pytest.raises(hldata.HldataError, match="Upgrade"):
        hldata.verify(drawn_copy.path)
    (drawn_copy.path / "release.json").write_text(json.dumps(drawn_copy.info | {"samples": "many"}))
    assert found(drawn_copy.path) == [("unreadable", "release.json")]


def test_a_planted_leak_is_named(drawn_copy):
    root, samples = drawn_copy.path, drawn_copy.samples
    train, test = (samples[samples["split"] == split].iloc[0] for split in ("train", "test"))
    data = encode_png(shoot(drawn_copy.image(train["target"]), gain=0.9, move=(1, 0)))
    (root / test["target"]).write_bytes(data)
    planted = {"target_sha256": sha256(data).hexdigest()}
    edit_manifest(root, lambda rows: [row.update(planted) for row in rows if row["target"] == test["target"]])
    (finding,) = hldata.verify(root).findings
    assert finding.problem == "leak"
    assert all(row["target"] in finding.culprit + finding.message for row in (train, test))


def test_leaks_between_releases(tmp_path):
    for name, split, quality in (("a", "1,0,0", 95), ("b", "0,0,1", 70)):
        save(tmp_path / f"{name}-photos" / "same.jpg", card(0), quality=quality)
        save(tmp_path / f"{name}-photos" / "other.jpg", card(quality))
        hldata.synth(tmp_path / f"{name}-photos", tmp_path / name, split=split)
    samples = hldata.open(tmp_path / "b").samples
    assert found(tmp_path / "a", tmp_path / "b") == [
        ("leak", samples.set_index("source_file")["target"]["same.jpg"].iloc[0])
    ]
    hldata.synth(tmp_path / "a-photos", tmp_path / "c", split="0,1,0", count=1)
    assert ("leak", hldata.open(tmp_path / "c").samples["subject_id"][0]) in found(tmp_path / "a", tmp_path / "c")


def test_near_duplicates_are_found_among_look_alikes():
    originals = [surface(seed) for seed in range(12)] + [card(seed, size=(512, 384)) for seed in range(12)]
    copies = [
        cv2.resize(shoot(image, gain=0.8, move=(n % 3, 0)), None, None, 1 - n % 2 / 4, 1 - n % 2 / 4, cv2.INTER_AREA)
        for n, image in enumerate(originals)
    ]
    pictures = originals + copies
    shown = [Shown("ab"[n // 24], str(n), picture, sketch=sketch(picture)) for n, picture in enumerate(pictures)]
    links = find_links(shown, Workers(1), np.asarray, within=True)
    assert [(int(link.first.subject), int(link.second.subject)) for link in links] == [(n, n + 24) for n in range(24)]
    assert not nearly_identical(np.full((64, 64, 3), 200, np.uint8), np.full((64, 64, 3), 200, np.uint8))


def test_a_listing_of_checksums(drawn, tmp_path):
    images = sorted(drawn.path.glob("*/*.png"))
    lines = [f"{sha256(path.read_bytes()).hexdigest()}  {path.parent.name}/{path.name}\n" for path in images]
    (listing := tmp_path / "sums").write_text("".join(lines))
    assert found(drawn.path, checksums=listing) == []
    listing.write_text("".join(lines[1:]))
    assert found(drawn.path, checksums=listing) == [("unlisted", f"input/{images[0].name}")]


def test_one_photo_in_two_releases(captured, tmp_path):
    hldata.ingest(captured.path.with_name("photos") / "=1+1.jpg", tmp_path / "lone", split="0,0,1")
    assert "leak" in {problem for problem, _ in found(captured.path, tmp_path / "lone")}
