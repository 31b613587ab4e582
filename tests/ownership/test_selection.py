"""Every command uses the same samples, follows every decision, and knows the same leaks."""

import pytest

import hldata
from helpers import SMALL, decide, edit_manifest, placed, poster, recompress, save, surface


def uses(release, tmp_path):
    """For each user of a release, a function that gives the number of samples that it takes."""
    return {
        "dataset": lambda: len(hldata.open(release).dataset()),
        "export": lambda: hldata.export(release, tmp_path / "export", format="folders").samples,
        "subset": lambda: hldata.subset(release, tmp_path / "subset").samples,
        "synth": lambda: hldata.synth(release, tmp_path / "synth", **SMALL).scenes,
        "audit": lambda: hldata.audit(release, tmp_path / "audit")["pairs"],
        "train": lambda: hldata.train_baseline(release, tmp_path / "run", steps=1, ocr="off")["training"]["pairs"],
        "evaluate": lambda: hldata.evaluate(release, outputs=release / "input", on="all", ocr="off")["overall"][
            "samples"
        ],
    }


@pytest.mark.parametrize(("rejected", "left"), [("IMG_0005.JPG", 3), ("IMG_0004.JPG", 2)])
def test_nothing_uses_a_rejected_sample(release, tmp_path, rejected, left):
    decide(release, f"{rejected},reject")
    counts = {name: use() for name, use in uses(release, tmp_path).items()}
    assert counts == dict.fromkeys(counts, left)


@pytest.mark.parametrize(
    "rows",
    [
        "IMG_0005.JPG;reject;",
        "IMG_0005.JPG\treject",
        "IMG_0005.JPG reject",
        '"IMG_0005.JPG,reject,"',
        'IMG_0002.JPG,accept,,"soft\nIMG_0005.JPG,reject,,',
        'IMG_0002.JPG,accept,,"soft\nIMG_0005.JPG,reject,,\nIMG_0006.JPG,accept,,5"',
        "IMG_0002.JPG,accept,,IMG_0005.JPG,reject,,",
        "IMG_0005.JPG,,,reject",
        ",IMG_0005.JPG,reject",
        ",reject",
        "IMG_0005.JPG,?",
        '# checked by Ann,"batch 1\nIMG_0005.JPG,reject',
        "IMG_0055.JPG,reject",
    ],
)
def test_a_row_that_is_not_understood_stops_every_command(card_a, release, tmp_path, rows):
    decide(release, rows)
    for use in (*uses(release, tmp_path).values(), lambda: hldata.ingest(card_a, release)):
        with pytest.raises(hldata.HldataError, match=r"decisions\.csv, line 2"):
            use()
    assert [finding.problem for finding in hldata.verify(release).findings] == ["decision"]


def test_notes_are_not_decisions(card_a, release):
    decide(
        release,
        "# Tuesday",
        'IMG_0002.JPG,,,"ask Ann,\nthen reject"',
        "IMG_0005.JPG,reject,,unlike IMG_0004.JPG (ref)",
        ",,,the end",
    )
    assert hldata.ingest(card_a, release).samples == 3
    (release / "decisions.csv").write_text("IMG_0002.JPG,reject\nsource_file,decision\n")
    with pytest.raises(hldata.HldataError, match=r"line 1: .* not below the header"):
        hldata.ingest(card_a, release)


def test_a_lost_sheet_takes_no_decision_back(card_a, release):
    decide(release, "IMG_0005.JPG,reject")
    hldata.ingest(card_a, release)
    (release / "decisions.csv").write_text("")
    hldata.withdraw(release, subject="IMG_0002.JPG")
    with pytest.raises(hldata.HldataError, match="missing or empty"):
        hldata.ingest(card_a, release)
    decide(release)
    assert hldata.ingest(card_a, release).samples == 2


def test_a_row_that_only_ingest_can_apply_waits_for_it(card_a, release, tmp_path):
    decide(release, "IMG_0002.JPG,accept", "IMG_0005.JPG,reference")
    with pytest.raises(hldata.HldataError, match=r"line 3: .* Run hldata ingest"):
        hldata.export(release, tmp_path / "export", format="hf")
    hldata.ingest(card_a, release)
    assert hldata.export(release, tmp_path / "export", format="hf").samples == len(placed(release))
    decide(release, "IMG_0005.JPG,reference", "IMG_0004.JPG,reference")
    with pytest.raises(hldata.HldataError, match=r"line 2: .* can't take effect"):
        hldata.ingest(card_a, release)


@pytest.mark.parametrize("row", ["0123456789abcdef,reject", "0.png,reject", "{id},reference", "{id},move,{id}"])
def test_a_synthetic_release_passes_over_no_row(drawn_copy, row):
    decide(drawn_copy.path, row.format(id=drawn_copy.samples["id"][0]))
    for use in (drawn_copy.dataset, lambda: hldata.synth(out=drawn_copy.path)):
        with pytest.raises(hldata.HldataError, match="line 2"):
            use()


def test_a_subset_keeps_its_own_rejections(release, tmp_path):
    hldata.subset(release, out := tmp_path / "subset")
    decide(out, "IMG_0001.JPG,reject")
    assert [hldata.subset(release, out).samples for _ in range(2)] == [2, 2]


@pytest.fixture
def recompressed(tmp_path):
    """A release to train on, and one that tests on the same picture from another file."""
    path = save(tmp_path / "photos" / "a.jpg", surface(0))
    hldata.synth(path.parent, tmp_path / "train", split="1,0,0", size="256x176")
    recompress(path, quality=60)
    hldata.synth(path.parent, tmp_path / "test", split="0,0,1", size="128x128")
    return [tmp_path / "train", tmp_path / "test"]


def test_training_refuses_what_verify_does(recompressed, drawn_copy, tmp_path):
    (drawn_copy.path / drawn_copy.samples["input"][0]).write_bytes(b"other")
    for releases in (recompressed, [drawn_copy.path]):
        (finding,) = hldata.verify(releases).findings
        with pytest.raises(hldata.HldataError) as refusal:
            hldata.train_baseline(releases, tmp_path / "run", steps=1)
        assert finding.message in str(refusal.value) and not (tmp_path / "run").exists()


def test_evaluate_does_not_call_trained_pictures_held_out(recompressed, trained, tmp_path):
    hldata.synth(out=tmp_path / "same", count=3, split="0,0,1", size="128x96")
    hldata.train_baseline(recompressed[0], tmp_path / "run", steps=1, ocr="off")
    for release, run in (
        (tmp_path / "same", trained / "run"),
        (recompressed[1], tmp_path / "run" / "model.safetensors"),
    ):
        with pytest.raises(hldata.HldataError, match="not held out"):
            hldata.evaluate(release, run=run, ocr="off")
        assert "not held out" in hldata.evaluate(release, run=run, ocr="off", on="all")["notes"][-1]
    assert hldata.evaluate(recompressed[1], run=trained / "run", ocr="off")["split"] == "test"


def test_export_refuses_a_picture_in_two_splits(drawn_copy, tmp_path):
    train, test = (drawn_copy.samples.set_index("split").loc[split].iloc[0] for split in ("train", "test"))
    planted = {name: train[name] for name in ("target", "target_sha256")}
    edit_manifest(drawn_copy.path, lambda rows: [row.update(planted) for row in rows if row["id"] == test["id"]])
    with pytest.raises(hldata.HldataError, match="are the same"):
        hldata.export(drawn_copy.path, tmp_path / "export", format="hf")


def test_synth_gives_near_copies_one_split_and_keeps_it(tmp_path):
    source, out, before = tmp_path / "clean", tmp_path / "r", {}
    for qualities in ((95,), (90, 80, 70)):
        for n in range(5):
            for quality in qualities:
                save(source / f"{n}-{quality}.jpg", poster(n), quality=quality)
        hldata.synth(source, out, split="0.4,0.2,0.4", size="128x96")
        assert before.items() <= placed(out).items()
        before = placed(out)
    samples = hldata.open(out).samples
    assert len(samples) == 60 and samples.groupby(samples["source_file"].str[0])["split"].nunique().max() == 1
    assert samples["split"].nunique() > 1 and hldata.verify(out)


def test_a_move_changes_no_other_photos_split(card_a, tmp_path):
    hldata.ingest(card_a, out := tmp_path / "out", split="0.5,0,0.5", **SMALL)
    before = placed(out)
    decide(out, *(f"IMG_000{n}.JPG,move,IMG_0001.JPG" for n in (4, 5, 6)))
    hldata.ingest(card_a, out)
    assert len(placed(out)) == 2 and placed(out).items() < before.items()
