import json
from hashlib import sha256

import numpy as np
import pytest
from PIL import Image

import hldata
from helpers import contents, edit_manifest
from hldata.publish import formats

FORMATS = ["hf", "webdataset", "folders"]


def assert_same(release, sample_id, images):
    ours = release[sample_id]
    assert np.array_equal(images["input"], ours.input)
    if ours.target is None:
        assert images.get("target") is images.get("mask") is None
    else:
        assert np.array_equal(images["target"], ours.target)
        assert np.array_equal(np.asarray(images["mask"].convert("L")) > 127, ours.mask)


@pytest.mark.parametrize("which", ["drawn", "captured"])
def test_datasets_opens_the_hf_export(request, which, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(formats, "SHARD_BYTES", 400_000)
    release = request.getfixturevalue(which)
    hldata.export(release.path, tmp_path / "out", format="hf", name='A "name": [x]')
    splits = datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    counts = release.samples["split"].replace("val", "validation").value_counts().to_dict()
    assert splits.num_rows == counts
    assert len(list((tmp_path / "out" / "data").iterdir())) > len(counts)
    for row in (row for split in splits.values() for row in split):
        assert_same(release, row["id"], row)


@pytest.mark.parametrize("which", ["drawn", "captured"])
def test_webdataset_reads_the_shards(request, which, tmp_path, monkeypatch):
    import webdataset

    monkeypatch.setattr(formats, "SHARD_BYTES", 400_000)
    release, seen = request.getfixturevalue(which), []
    hldata.export(release.path, tmp_path / "out", format="webdataset")
    shards = sorted(map(str, (tmp_path / "out").glob("*.tar")))
    for sample in webdataset.WebDataset(shards, shardshuffle=False).decode("pil"):
        assert_same(release, sample["json"]["id"], {key.removesuffix(".png"): value for key, value in sample.items()})
        assert ("unlabelled" in sample["__url__"].rpartition("/")[2]) == ("target.png" not in sample)
        seen.append(sample["__key__"])
    assert sorted(seen) == sorted(release.samples["id"])


def test_folders_pair_by_name(captured, tmp_path):
    hldata.export(captured.path, tmp_path / "out", format="folders")
    names = [
        sorted(path.name for path in (tmp_path / "out" / "train" / role).iterdir()) for role in ("input", "target")
    ]
    assert names[0] == names[1] == sorted(captured.samples.dropna(subset="target")["id"] + ".png")
    for name in names[0]:
        images = {role: Image.open(tmp_path / "out" / "train" / role / name) for role in ("input", "target", "mask")}
        assert_same(captured, name[:-4], images)
    assert len(list((tmp_path / "out" / "unlabelled-train" / "input").iterdir())) == 1


@pytest.mark.parametrize("form", FORMATS)
def test_croissant_card_and_what_stays_behind(captured, tmp_path, form):
    import mlcroissant
    import pyarrow.parquet as pq

    hldata.export(captured.path, out := tmp_path / "out", format=form)
    records = list(mlcroissant.Dataset(out / "croissant.json").records("samples"))
    assert sorted(record["samples/id"].decode() for record in records) == sorted(captured.samples["id"])
    assert json.loads((out / "croissant.json").read_text())["license"] == "https://spdx.org/licenses/CC-BY-4.0.html"
    assert "| train | 3 | 3 | 2 | 1 |" in (out / "README.md").read_text()
    files = contents(out)
    tables = [str(pq.read_table(path).to_pylist()).encode() for path in out.rglob("*.parquet")]
    for private in (b"secret-name", b"onerror", b"=1+1.jpg", b"only.jpg", str(tmp_path).encode()):
        assert not any(private in data for data in (*files.values(), *tables))
    assert not (out / ".hldata").exists()
    listed = dict(line.split()[::-1] for line in files.pop("SHA256SUMS").decode().splitlines())
    assert listed == {name: sha256(data).hexdigest() for name, data in files.items()}


def test_an_export_replaces_only_an_earlier_exports_files(drawn, tmp_path):
    hldata.export(drawn.path, out := tmp_path / "out", format="folders")
    (out / "README.md").write_text("My card")
    (out / "train" / "notes.txt").write_text("Mine")
    hldata.export(drawn.path, out, format="hf")
    hldata.export(drawn.path, tmp_path / "fresh", format="hf")
    assert contents(out) == contents(tmp_path / "fresh") | {
        "README-edited-1.md": b"My card",
        "train/notes.txt": b"Mine",
    }
    with pytest.raises(hldata.HldataError, match="holds other files"):
        hldata.export(drawn.path, out / "train", format="hf")


def test_a_damaged_release_is_not_published(drawn_copy, tmp_path):
    hldata.export(drawn_copy.path, tmp_path / "out", format="hf")
    before, name = contents(tmp_path / "out"), drawn_copy.samples["input"].iloc[-1]
    (drawn_copy.path / name).write_bytes(b"other")
    with pytest.raises(hldata.HldataError, match=name):
        hldata.export(drawn_copy.path, tmp_path / "out", format="hf")
    assert contents(tmp_path / "out") == before


def test_what_a_review_rejected_is_not_published(captured, tmp_path):
    (captured.path / "decisions.csv").write_text("File;Decision\n'=1+1.JPG;Rejected\n")
    assert hldata.export(captured.path, tmp_path / "out", format="folders").samples == 2
    (captured.path / "decisions.csv").write_text("File;Decision\nsecret-name.jpg;Rejected\n")
    assert hldata.export(captured.path, tmp_path / "out", format="folders").samples == 2


def test_a_rejection_holds_in_all_that_is_made_from_a_release(captured, tmp_path):
    (sheet := captured.path / "decisions.csv").write_text("file,decision\n1 copy.jpg,reject\n")
    assert hldata.export(captured.path, tmp_path / "out", format="folders").samples == 2
    assert hldata.subset(captured.path, tmp_path / "subset").samples == 2
    assert hldata.synth(captured.path, tmp_path / "blurred").scenes == 1
    sheet.write_text("file,decision\nonly.jpeg,reject\n")
    with pytest.raises(hldata.HldataError, match="line 2: no file is called 'only"):
        hldata.export(captured.path, tmp_path / "out", format="folders")


def test_refreshed_checksums_do_not_give_a_users_files_away(drawn, tmp_path):
    hldata.export(drawn.path, out := tmp_path / "out", format="hf")
    (out / "LICENSE.txt").write_text("Mine")
    (out / "README.md").write_text(card := "My words. " + (out / "README.md").read_text())
    (out / "SHA256SUMS").write_text(
        "".join(f"{sha256(data).hexdigest()}  {name}\n" for name, data in contents(out).items())
    )
    assert len(hldata.export(drawn.path, out, format="hf", licence="MIT").notes) == 1
    assert [(out / name).read_text() for name in ("LICENSE.txt", "README-edited-1.md")] == ["Mine", card]
    assert hldata.export(drawn.path, out, format="hf", licence="MIT").notes == []


def test_a_changed_or_leaking_manifest_is_not_built_on(drawn_copy, tmp_path):
    header = (drawn_copy.path / "release.json").read_bytes()
    edit_manifest(drawn_copy.path, lambda rows: [rows[n].update(split=name) for n, name in enumerate(("val", "test"))])
    with pytest.raises(hldata.HldataError, match=r"is in val of .* and in test of"):
        hldata.export(drawn_copy.path, tmp_path / "out", format="hf")
    (drawn_copy.path / "release.json").write_bytes(header)
    with pytest.raises(hldata.HldataError, match="has changed"):
        hldata.withdraw(drawn_copy.path, subject=drawn_copy.samples["id"][9])
