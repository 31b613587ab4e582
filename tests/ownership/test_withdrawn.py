"""Withdrawn means gone."""

import shutil

import pytest
from PIL import Image, ImageOps

import hldata
from helpers import SMALL, camera_card, decide, everything, mentions, placed, poster, save
from hldata.capture import ingest
from hldata.publish import export


def test_a_repeated_name_takes_no_second_subject(release, tmp_path):
    hldata.withdraw(release, subject="IMG_0002.JPG")
    assert hldata.withdraw(release, subject="IMG_0002.JPG")[0].subjects == 1
    camera_card(tmp_path / "B", 2)
    hldata.ingest(tmp_path / "B", release)
    for name, rival in (
        ("IMG_0002.JPG", "withdrawn already"),
        ("IMG_0003.JPG", "withdrawn"),
        ("IMG_0005.JPG", "card-2"),
    ):
        with pytest.raises(hldata.HldataError, match=f"fits .*{rival}"):
            hldata.withdraw(release, subject=name)
    decide(release, "IMG_0002.JPG,reject")
    with pytest.raises(hldata.HldataError, match=r"line 2: .* fits IMG_0002\.JPG .* and a photo of the withdrawn"):
        hldata.ingest(tmp_path / "B", release)
    assert hldata.open(release).samples["subject_id"].nunique() == 3


@pytest.mark.parametrize("fails", [False, True])
def test_no_pixel_or_name_returns(tmp_path, fails, monkeypatch):
    folder, out = tmp_path / "photos", tmp_path / "r"
    camera_card(folder / "alice", 1, 1)
    for name in ("alice/consent.txt", "alice/IMG_0001.DNG"):
        (folder / name).write_text("x")
    save(folder / "other.jpg", poster(50))
    hldata.ingest(folder, out, **SMALL)
    hldata.withdraw(out, subject="IMG_0002.JPG")
    pictures = {name for name in everything(out) if name.endswith((".png", "view.npy"))}
    assert len(pictures) == 3 and not mentions(out, "alice")
    if fails:
        monkeypatch.setattr(ingest, "Pipeline", None)
        with pytest.raises(TypeError):
            hldata.ingest(folder, out)
    else:
        assert hldata.ingest(folder, out).reasons["withdrawn"] == 5
    assert {name for name in everything(out) if name.endswith((".png", "view.npy"))} == pictures
    assert not mentions(out, "alice") and not mentions(out, "IMG_000")


def test_a_release_whose_only_subject_is_withdrawn_stays_empty(tmp_path):
    camera_card(tmp_path / "A", 1, 1)
    hldata.ingest(tmp_path / "A", tmp_path / "r", **SMALL)
    hldata.withdraw(tmp_path / "r", subject="IMG_0002.JPG")
    assert hldata.ingest(tmp_path / "A", tmp_path / "r").samples == 0
    assert sum(map(len, everything(tmp_path / "r").values())) < 20_000


def test_a_withdrawal_just_before_the_lock_counts(card_a, release, monkeypatch):
    changing = ingest.changing

    def overtaken(*arguments):
        hldata.withdraw(release, subject="IMG_0002.JPG")
        return changing(*arguments)

    monkeypatch.setattr(ingest, "changing", overtaken)
    assert hldata.ingest(card_a, release).subjects == 1


def test_an_export_that_a_withdrawal_overtakes_is_not_finished(release, tmp_path, monkeypatch):
    card = export.dataset_card
    monkeypatch.setattr(export, "dataset_card", lambda c: hldata.withdraw(release, subject="IMG_0002.JPG") and card(c))
    with pytest.raises(hldata.HldataError, match=r"withdrawn .* meanwhile"):
        hldata.export(release, tmp_path / "export", format="hf")
    assert not (tmp_path / "export").exists()


def test_what_is_derived_follows_when_it_is_made_again(card_a, release, tmp_path):
    def derive():
        return [
            hldata.synth(release, tmp_path / "synth", **SMALL).scenes,
            hldata.subset(release, tmp_path / "subset").samples,
            hldata.export(release, tmp_path / "export", format="hf").samples,
        ]

    assert derive() == [4, 4, 4]
    hldata.withdraw(release, subject="IMG_0002.JPG")
    decide(release, "IMG_0005.JPG,reject")
    assert derive() == [1, 1, 1]
    hldata.ingest(card_a, release)
    assert derive() == [1, 1, 1]


def test_other_rows_outlive_a_withdrawal_that_they_mention(card_a, release):
    decide(release, "IMG_0005.JPG,reject,,IMG_0002.JPG", "IMG_0006.JPG,move,IMG_0001.JPG", "IMG_0003.JPG,reject")
    hldata.withdraw(release, subject="IMG_0002.JPG")
    assert (release / "decisions.csv").read_text().splitlines()[1:] == ["IMG_0005.JPG,reject,,"]


def test_without_the_working_folder_all_sources_are_needed_and_suffice(card_a, release, tmp_path):
    decide(release, "IMG_0005.JPG,reject")
    hldata.ingest(card_a, release)
    before = placed(release)
    shutil.rmtree(release / ".hldata")
    camera_card(tmp_path / "B", 2)
    with pytest.raises(hldata.HldataError, match="6 photos of this release"):
        hldata.ingest(tmp_path / "B", release)
    assert placed(release) == before
    hldata.ingest([card_a, tmp_path / "B"], release)
    assert before.items() < placed(release).items() and len(placed(release)) == 7


@pytest.mark.parametrize("part", ["png", "view.npy", "sketch.npy", "json"])
def test_a_changed_byte_in_a_working_copy_is_an_error(card_a, release, part):
    for path in release.glob(f".hldata/copies/*.{part}"):
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
    before = placed(release)
    with pytest.raises(hldata.HldataError, match=f"{part} is damaged"):
        hldata.ingest(card_a, release, min_blur=1.1, rejudge=True)
    assert placed(release) == before


def test_an_edit_of_a_withdrawn_photo_and_a_lone_sidecar_stay_out(card_a, release):
    (card_a / "IMG_0001.MOV").write_text("x")
    hldata.ingest(card_a, release)
    hldata.withdraw(release, subject="IMG_0002.JPG")
    image = Image.open(card_a / "IMG_0002.JPG")
    ImageOps.mirror(image.point(lambda level: 1.2 * level)).save(card_a / "IMG_0002.JPG", exif=image.getexif())
    (card_a / "IMG_0001.JPG").unlink()
    assert hldata.ingest(card_a, release).subjects == 1
    assert not mentions(release, "IMG_0001") and not mentions(release, "IMG_0002")


def test_a_picture_is_withdrawn_under_all_its_ids(tmp_path):
    for name, seed, quality in (("a", 1, 95), ("a sent", 1, 70), ("b", 2, 95)):
        save(tmp_path / "clean" / f"{name}.jpg", poster(seed, (1024, 768)), quality=quality)
    for size in ("96x64", "512x352"):
        hldata.synth(tmp_path / "clean", tmp_path / size, size=size)
    assert [each.samples for each in hldata.withdraw(list(tmp_path.glob("*x*")), subject="a.jpg")] == [3, 3]
