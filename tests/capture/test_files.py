"""What ingest makes of a folder's files, and of being run again."""

import os
import shutil

import pillow_heif
import pytest

import hldata
from helpers import card, contents, save, shoot
from hldata.capture import jobs
from hldata.capture.scan import reading

pillow_heif.register_heif_opener()


def scene(folder, seed, first=1, **tags):
    for n, glare in enumerate((None, (0.3, 0.5), (0.7, 0.5))):
        save(folder / f"IMG_{first + n:04}.JPG", shoot(card(seed, size=(576, 432)), glare=glare), **tags)
    return folder


def ledger(out):
    files = hldata.open(out).files.fillna("")
    assert files["source_file"].is_unique
    return {row.source_file: f"{row.status} {row.reason}".strip() for row in files.itertuples()}


@pytest.fixture
def release(tmp_path):
    hldata.ingest(scene(tmp_path / "card", 1), tmp_path / "out")
    return tmp_path / "out"


def test_every_file_has_its_row(tmp_path):
    folder = scene(tmp_path / "photos" / "名片 é", 1, camera="Phone")
    whole = (folder / "IMG_0002.JPG").read_bytes()
    save(folder / "heic.jpg", shoot(card(1, size=(576, 432)), glare=(0.5, 0.3)), format="HEIF")
    save(folder / "tiny.png", card(size=(200, 150)))
    extras = {"IMG_0002 (1).JPG": whole, "IMG_0002.DNG": b"raw", "half.jpg": whole[:9000], "empty.jpg": b""}
    extras |= dict.fromkeys(
        ("._IMG_0001.JPG", ".DS_Store", "IMG_0001.AAE", "IMG_0001.MOV", os.fsdecode(b"\xe9.txt")), b"x"
    )
    for name, data in extras.items():
        (folder / name).write_bytes(data)
    before = contents(tmp_path / "photos")
    summary = hldata.ingest(tmp_path / "photos", tmp_path / "out")
    assert {name.removeprefix("名片 é/"): outcome for name, outcome in ledger(tmp_path / "out").items()} == {
        "IMG_0001.JPG": "reference",
        **dict.fromkeys(("IMG_0002.JPG", "IMG_0003.JPG", "heic.jpg"), "input"),
        **dict.fromkeys(("IMG_0002 (1).JPG", "IMG_0002.DNG"), "duplicate duplicate"),
        **dict.fromkeys(("half.jpg", "empty.jpg"), "rejected unreadable"),
        "tiny.png": "rejected too_small",
        **dict.fromkeys(("._IMG_0001.JPG", ".DS_Store"), "skipped hidden"),
        **dict.fromkeys(("IMG_0001.AAE", "IMG_0001.MOV", "\\xe9.txt"), "skipped not_image"),
    }
    assert summary.files["skipped"] == 5
    assert contents(tmp_path / "photos") == before
    first = contents(tmp_path / "out")
    hldata.ingest(tmp_path / "photos", tmp_path / "out")
    assert contents(tmp_path / "out") == first


def test_nothing_private_reaches_the_release(tmp_path):
    from PIL import Image

    exif = Image.Exif()
    exif[315] = "OWNER-NAME"
    exif.get_ifd(0x8769)[42033] = "SERIAL-123"
    hldata.ingest(scene(tmp_path / "card", 1, exif=exif), tmp_path / "out")
    release = hldata.open(tmp_path / "out")
    stored = b"".join(path.read_bytes() for path in release.path.rglob("*") if path.is_file())
    stored += (release.samples.to_csv() + release.files.to_csv()).encode()
    assert not [secret for secret in (b"OWNER-NAME", b"SERIAL-123", bytes(tmp_path)) if secret in stored]


def test_equal_names_from_two_phones_are_told_apart(tmp_path):
    hldata.ingest([scene(tmp_path / "anna", 1), scene(tmp_path / "ben", 2)], tmp_path / "out", workers=2)
    samples = hldata.open(tmp_path / "out").samples
    assert samples.groupby("source")["scene_id"].nunique().to_dict() == {"anna": 1, "ben": 1}
    assert {"anna/IMG_0002.JPG", "ben/IMG_0002.JPG"} <= set(samples["source_file"])
    hldata.ingest([tmp_path / "anna", tmp_path / "ben"], tmp_path / "alone", workers=1)
    assert contents(tmp_path / "alone") == contents(tmp_path / "out")


def test_tomorrows_card_adds_to_a_release_though_todays_is_wiped(tmp_path, release):
    today = hldata.open(release).samples
    shutil.rmtree(tmp_path / "card")
    for _ in range(2):
        hldata.ingest(scene(tmp_path / "card", 2), release)
        samples = hldata.open(release).samples
        assert samples[samples["id"].isin(today["id"])].to_csv(index=False) == today.to_csv(index=False)
        assert (len(list(hldata.open(release))), samples["subject_id"].nunique()) == (4, 2)
        assert ledger(release)["card-2/IMG_0001.JPG"] == "reference"
    before = contents(release)
    with pytest.raises(hldata.HldataError, match="no working copy for this --size"):
        hldata.ingest(tmp_path / "card", release, size="256x176")
    shutil.rmtree(release / ".hldata")
    with pytest.raises(hldata.HldataError, match="not among today's sources"):
        hldata.ingest(tmp_path / "card", release)
    assert contents(release) == before


def test_edited_renamed_and_mended_files_are_followed(tmp_path):
    hldata.ingest(folder := scene(tmp_path / "card", 1, taken=5), release := tmp_path / "out")
    before = hldata.open(release).samples
    scene_id = before["scene_id"][0]
    (folder / "IMG_0004.JPG").write_bytes(b"half")
    hldata.ingest(folder, release)
    save(folder / "IMG_0004.JPG", shoot(card(1, size=(576, 432)), glare=(0.5, 0.3)))
    save(folder / "IMG_0002.JPG", shoot(card(1, size=(576, 432)), defocus=3), taken=5)
    (folder / "IMG_0001.JPG").rename(folder / "IMG_0001_gt.JPG")
    hldata.ingest(folder, release)
    samples = hldata.open(release).samples
    assert ledger(release) == {"IMG_0001_gt.JPG": "reference"} | {f"IMG_000{n}.JPG": "input" for n in (2, 3, 4)}
    assert (sorted(samples["kind"]), set(samples["scene_id"])) == (["blur", "highlight", "highlight"], {scene_id})
    assert set(before["id"]) < set(samples["id"])


def test_a_rerun_does_only_new_work(tmp_path, release, monkeypatch):
    monkeypatch.setattr(reading, "decode", None)
    hldata.ingest(tmp_path / "card", release, min_glare=0.9, force=True)
    assert ledger(release)["IMG_0002.JPG"] == "rejected no_degradation"
    hldata.ingest(tmp_path / "card", release, reset="min_glare")
    lost = release / hldata.open(release).samples["target"][0]
    lost.unlink()
    hldata.ingest(tmp_path / "card", release)
    assert lost.exists()
    monkeypatch.setattr(jobs, "SceneFinder", None)
    assert hldata.ingest(tmp_path / "card", release, licence="MIT").samples == 2


def test_dry_run_lists_reshoots_and_writes_nothing(tmp_path, release):
    save(tmp_path / "card" / "IMG_0004.JPG", shoot(card(1, size=(576, 432)), shake=9))
    before = sorted(tmp_path.rglob("*")), contents(release)
    for out in (release, tmp_path / "new"):
        summary = hldata.ingest(tmp_path / "card", out, dry_run=True)
        assert [(file.source_file, file.reason) for file in summary.problems] == [("IMG_0004.JPG", "shake")]
    assert (sorted(tmp_path.rglob("*")), contents(release)) == before


@pytest.mark.parametrize(
    "text",
    [
        "source_file,decision,scene\nIMG_0002.JPG,reject,\n",
        "\ufeffMy notes;;\r\n\r\nSource File;Decision;Scene\r\n;;\r\n img_0002.jpg ; REJECT ;\r\n",
        'decision\tnote\tsource_file\n"Reject"\ttoo dark, I think\t\'IMG_0002.JPG\n',
    ],
)
def test_decisions_as_spreadsheets_save_them(tmp_path, release, text):
    (release / "decisions.csv").write_text(text, encoding="utf-8", newline="")
    hldata.ingest(tmp_path / "card", release)
    assert ledger(release) == {
        "IMG_0001.JPG": "reference",
        "IMG_0002.JPG": "rejected by_decision",
        "IMG_0003.JPG": "input",
    }
    assert (release / "decisions.csv").read_bytes() == text.encode()


def test_decisions_accept_choose_and_move(tmp_path):
    folder, out = scene(tmp_path / "card", 1), tmp_path / "out"
    save(folder / "IMG_0004.JPG", shoot(card(1, size=(576, 432)), shake=9))
    save(folder / "IMG_0005.JPG", shoot(card(1, size=(576, 432)), gain=0.6))
    save(folder / "IMG_0009.JPG", shoot(card(2, size=(576, 432)), glare=(0.8, 0.3)))
    assert hldata.ingest(folder, out).scenes == 2
    scene_id = hldata.open(out).files["scene_id"][0]
    rows = f"IMG_0004.JPG,accept\nIMG_0005.JPG,make reference\nIMG_0009.JPG,move to scene,{scene_id}\n"
    (out / "decisions.csv").write_text((out / "decisions.csv").read_text() + rows)
    hldata.ingest(folder, out)
    assert [ledger(out)[f"IMG_000{n}.JPG"] for n in (1, 4, 5)] == ["rejected no_degradation", "input", "reference"]
    assert set(hldata.open(out).files["scene_id"]) == {scene_id}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("IMG_002.JPG,reject", "line 2: no file is called 'IMG_002.JPG'. Did you mean 'IMG_0002.JPG'"),
        ("IMG_0002.JPG,maybe", "line 2: 'maybe' is no decision"),
        ("IMG_0002.JPG,move", "move needs a scene"),
        ("IMG_0002.JPG,accept\nIMG_0002.JPG,reject", "line 3: an earlier row says otherwise"),
    ],
)
def test_unclear_decisions_are_named(tmp_path, release, rows, message):
    (release / "decisions.csv").write_text(f"source_file,decision,scene\n{rows}\n")
    before = contents(release)
    with pytest.raises(hldata.HldataError, match=message):
        hldata.ingest(tmp_path / "card", release)
    assert contents(release) == before


def test_a_file_copied_again_loses_its_complaint(tmp_path, release):
    path, before = tmp_path / "card" / "IMG_0002.JPG", ledger(release)
    whole = path.read_bytes()
    for data in (whole[:5000], whole):
        path.write_bytes(data)
        hldata.ingest(path.parent, release)
    assert ledger(release) == before


def test_decisions_apply_from_a_wiped_card(tmp_path, release):
    (tmp_path / "wiped").mkdir()
    (release / "decisions.csv").write_text("source_file,decision\nIMG_0002.JPG,reject")
    summary = hldata.ingest(tmp_path / "wiped", release)
    assert (summary.samples, summary.problems) == (1, [])
