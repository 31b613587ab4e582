"""A photo is its picture."""

import shutil

import numpy as np
import pytest
from PIL import Image

import hldata
from helpers import SMALL, camera_card, card, decide, placed, poster, recompress, retag, save, shoot
from hldata.imaging.fingerprint import FingerprintIndex, fingerprint


def id_of(release, name):
    return hldata.open(release).files.set_index("source_file")["photo_id"][name]


def moved(path):
    (path.parent / "sorted").mkdir(exist_ok=True)
    path.rename(path.parent / "sorted" / f"{100 - int(path.stem[-1])} photo.jpeg")


def shrunk(path):
    Image.open(path).resize((200, 150), Image.Resampling.LANCZOS).save(path.with_name(f"WA{path.name}"), quality=80)
    path.unlink()


def shrunk_in_place(path):
    image = Image.open(path)
    image.resize((230, 172), Image.Resampling.LANCZOS).save(path, exif=image.getexif())


def retimed(path):
    path.write_bytes(path.read_bytes().replace(b"2030:01:01", b"2031:05:05"))


def turned(path):
    exif = Image.open(path).getexif()
    exif[274] = 6
    recompress(path, exif=exif, quality=95)


CHANGES = {
    "moved": moved,
    "retagged": retag,
    "retimed": retimed,
    "turned": turned,
    "recompressed": recompress,
    "recompressed twice": lambda path: (recompress(path), recompress(path, quality=60)),
    "retimed and shrunk": lambda path: (retimed(path), shrunk_in_place(path)),
    "sent twice": lambda path: (
        recompress(path),
        recompress(path, path.with_name(f"x{path.name}"), tags=False, quality=70),
    ),
    "stripped and renamed": lambda path: recompress(path, path.with_name(f"x{path.name}"), tags=False, quality=60),
    "converted": lambda path: recompress(path, path.with_suffix(".webp"), tags=False),
    "shrunk": shrunk,
}


@pytest.mark.parametrize("change", CHANGES)
def test_no_id_decision_or_withdrawal_changes_with_a_file(card_a, release, change):
    hldata.withdraw(release, subject="IMG_0002.JPG")
    decide(release, "IMG_0005.JPG,reject")
    hldata.ingest(card_a, release)
    before = placed(release)
    for path in list(card_a.iterdir()):
        CHANGES[change](path)
    summary = hldata.ingest(card_a, release)
    assert len(before) == 1 and placed(release) == before
    assert summary.files == {"reference": 1, "input": 1, "rejected": 1, "skipped": 3}


def test_other_source_folders_change_only_names(card_a, release, tmp_path):
    decide(release, "IMG_0005.JPG,reject")
    hldata.ingest(card_a, release)
    before = placed(release)
    camera_card(tmp_path / "B", 2, 1)
    hldata.ingest([card_a, tmp_path / "B"], release)
    assert before.items() < placed(release).items() and len(placed(release)) == 5
    assert hldata.open(release).files.set_index("source_file")["reason"]["A/IMG_0005.JPG"] == "by_decision"


def test_a_decision_stays_with_its_photo_when_a_new_card_takes_the_name(card_a, release):
    rejected = id_of(release, "IMG_0005.JPG")
    decide(release, "IMG_0005.JPG,reject")
    hldata.ingest(card_a, release)
    old = card_a.rename(card_a.with_name("day1"))
    camera_card(card_a, 2)
    old.rename(card_a / "day1")
    summary = hldata.ingest(card_a, release)
    assert (summary.subjects, summary.samples, rejected in placed(release)) == (4, 7, False)

    decide(release, "IMG_0005.JPG,reject", "IMG_0005.JPG,reject")
    with pytest.raises(
        hldata.HldataError, match=r"line 3: .* fits day1/IMG_0005.JPG .* and IMG_0005|line 3: .* fits IMG"
    ):
        hldata.ingest(card_a, release)
    decide(release, "IMG_0005.JPG,reject", f"{id_of(release, 'IMG_0005.JPG')},reject")
    assert hldata.ingest(card_a, release).samples == 6


def test_a_name_that_fits_two_photos_is_refused_with_both(release, tmp_path):
    camera_card(tmp_path / "B", 2)
    hldata.ingest(tmp_path / "B", release)
    decide(release, "IMG_0002.JPG,reject")
    with pytest.raises(hldata.HldataError, match="line 2") as refusal:
        hldata.ingest(tmp_path / "B", release)
    assert all(id_of(release, name) in str(refusal.value) for name in ("IMG_0002.JPG", "card-2/IMG_0002.JPG"))
    decide(release, "A/IMG_0002.JPG,reject", "card-2/IMG_0005.JPG,reject", "B/IMG_0006.JPG,reject")
    hldata.ingest(tmp_path / "B", release)
    files = hldata.open(release).files
    assert set(files.query("reason == 'by_decision'")["source_file"]) == {
        "IMG_0002.JPG",
        "card-2/IMG_0005.JPG",
        "card-2/IMG_0006.JPG",
    }


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("wiped", [False, True])
def test_two_exposures_from_one_tripod_are_two_photos(tmp_path, suffix, timed, wiped):
    def expose(n, glare):
        save(tmp_path / "A" / f"{n}{suffix}", shoot(poster(1), glare=glare, seed=n), taken=n if timed else None)

    expose(1, None), expose(2, (0.4, 0.5))
    hldata.ingest(tmp_path / "A", tmp_path / "r", **SMALL)
    decide(tmp_path / "r", f"2{suffix},reject")
    if wiped:
        shutil.rmtree(tmp_path / "A")
    expose(3, (0.4, 0.5))
    hldata.ingest(tmp_path / "A", tmp_path / "r")
    assert list(hldata.open(tmp_path / "r").samples["source_file"]) == [f"3{suffix}"]


def test_a_recompressed_copy_beside_a_rejected_photo_is_rejected_too(card_a, release):
    Image.open(card_a / "IMG_0005.JPG").save(card_a / "for mail.jpg", quality=70)
    decide(release, "IMG_0005.JPG,reject")
    summary = hldata.ingest(card_a, release)
    assert (summary.samples, summary.files["duplicate"]) == (3, 1)


def test_another_picture_under_an_old_name_replaces_nothing(card_a, release):
    before = placed(release)
    save(card_a / "IMG_0002.JPG", shoot(poster(77)))
    hldata.ingest(card_a, release)
    assert before.items() < placed(release).items()


def test_a_turned_photo_is_turned_in_the_release_only_when_asked(tmp_path):
    path = save(tmp_path / "A" / "1.jpg", poster(1))
    hldata.ingest(path.parent, tmp_path / "r", size="native")
    before = placed(tmp_path / "r")
    turned(path)
    assert "--force" in hldata.ingest(path.parent, tmp_path / "r").notes[0]
    hldata.ingest(path.parent, tmp_path / "r", force=True)
    assert (placed(tmp_path / "r"), hldata.open(tmp_path / "r")[0].input.shape) == (before, (256, 192, 3))


def test_fingerprints_survive_turns_but_not_other_words():
    index = FingerprintIndex([fingerprint(card(seed)) for seed in range(6)])
    for turns in range(4):
        (match,) = index.matches(fingerprint(np.rot90(shoot(card(3)), turns).copy()))
        assert (match.number, match.turns) == (3, -turns % 4)
    assert index.matches(fingerprint(card(6))) == index.matches(fingerprint(shoot(card(3), glare=(0.5, 0.5)))) == []


def test_the_fingerprint_is_the_one_that_releases_have_stored():
    pattern = (np.indices((256, 256)).prod(axis=0) % 251).astype(np.uint8)
    assert fingerprint(np.dstack([pattern] * 3))[80:112] == "+vr6+fWx9/4cLiA5fzbAKQDeTPkd+pQB"


@pytest.mark.parametrize("change", ["moved", "recompressed", "converted"])
def test_synth_knows_its_source_after_a_change(tmp_path, change):
    source, out = tmp_path / "clean", tmp_path / "r"
    files = [save(source / f"{n}.jpg", poster(n)) for n in range(4)]
    hldata.synth(source, out, split="0.5,0,0.5", **SMALL)
    hldata.withdraw(out, subject="1.jpg")
    decide(out, f"{next(iter(placed(out)))},reject")
    hldata.synth(source, out)
    before = placed(out)
    for path in files:
        CHANGES[change](path)
    save(source / "1.jpg", poster(9))
    if change == "recompressed":
        save(source / "again.jpg", poster(1), quality=70)
    hldata.synth(source, out, size="128x96")
    assert len(before) == 8 and before.items() < placed(out).items() and len(placed(out)) == 11


def test_a_rejected_picture_returns_neither_as_a_copy_nor_after_an_absence(tmp_path):
    source, out = tmp_path / "clean", tmp_path / "r"
    files = [save(source / f"{n}.jpg", poster(n)) for n in range(2)]
    hldata.synth(source, out, **SMALL)
    decide(out, *(f"{sample},reject" for sample in list(placed(out))[:3]))
    shutil.copy(files[0], source / "copy.jpg")
    assert hldata.synth(source, out).samples == 3
    (source / "copy.jpg").unlink(), files[0].rename(tmp_path / "away.jpg")
    hldata.synth(source, out)
    recompress(tmp_path / "away.jpg", source / "back.jpg")
    assert hldata.synth(source, out).samples == 3


def test_a_grown_source_keeps_the_scenes_that_count_drew(tmp_path):
    for count in (3, 12):
        for n in range(count):
            save(tmp_path / "clean" / f"{n}.png", poster(n))
        hldata.synth(tmp_path / "clean", tmp_path / "r", count=2, **SMALL)
        assert set(hldata.open(tmp_path / "r").samples["source_file"]) <= {"0.png", "1.png", "2.png"}
