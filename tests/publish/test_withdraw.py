import shutil

import pytest

import hldata
from helpers import card, contents, save


def subject_of(release, name):
    return release.samples.set_index("source_file")["subject_id"][name]


def test_a_subject_goes_with_all_derived_from_it_and_stays_out(captured, tmp_path):
    root, photos, blurred = captured.path, captured.path.with_name("photos"), tmp_path / "blurred"
    subject = subject_of(captured, "club/<img onerror=alert(1) src=x>.jpg")
    hldata.synth(root, blurred)
    hldata.export(blurred, tmp_path / "export", format="folders")
    (root / "decisions.csv").write_text("source_file,decision\nshaken.jpg,reject\nonly.jpg,accept\n")
    sources = contents(photos)
    hldata.withdraw(root, subject="Shaken.JPG")
    hldata.withdraw([root, blurred], subject="shaken.jpg")
    assert hldata.verify([root, blurred])
    assert [len(hldata.open(path)) for path in (root, blurred)] == [2, 3]
    assert hldata.export(blurred, tmp_path / "export", format="folders").samples == 3
    assert len(list((tmp_path / "export").glob("*/input/*"))) == 3
    assert (root / "decisions.csv").read_text() == "source_file,decision\nonly.jpg,accept\n"
    assert len(list((root / ".hldata" / "copies").glob("*.png"))) == 3
    assert not any(b"club/" in path.read_bytes() for path in root.rglob("*") if path.is_file())
    assert not hldata.open(root).files["source_file"].str.contains("club").any()

    summary = hldata.ingest(photos, root, split="1,0,0")
    assert (summary.samples, summary.reasons["withdrawn"]) == (2, 4)
    assert subject not in set(hldata.open(root).samples["subject_id"])
    assert len(list((root / ".hldata" / "copies").glob("*.png"))) == 3
    assert contents(photos) == sources


def test_synth_keeps_a_withdrawn_subject_out_at_any_size(tmp_path):
    for seed in range(2):
        save(tmp_path / "clean" / f"{seed}.png", card(seed))
    hldata.synth(tmp_path / "clean", tmp_path / "out")
    hldata.withdraw(tmp_path / "out", subject="0.png")
    hldata.synth(tmp_path / "clean", tmp_path / "out", size="96x64")
    assert set(hldata.open(tmp_path / "out").samples["source_file"]) == {"1.png"}


def test_drawn_subjects_and_unknown_names(drawn_copy):
    before, subject = contents(drawn_copy.path), drawn_copy.samples["subject_id"][0]
    with pytest.raises(hldata.HldataError, match="no subject"):
        hldata.withdraw(drawn_copy.path, subject=[subject, "nobody"])
    assert contents(drawn_copy.path) == before
    for _ in range(2):
        assert hldata.withdraw(drawn_copy.path, subject=subject)[0].samples == 45
    assert hldata.synth(out=drawn_copy.path, size="96x64").samples == 45


def test_subsets_have_exact_counts_and_nest(drawn, tmp_path):
    ids = []
    for pairs in (4, 7):
        assert hldata.subset(drawn.path, tmp_path / "out", on="test", pairs=pairs).splits == {"test": pairs}
        assert hldata.verify([tmp_path / "out", drawn.path])
        ids.append(set(hldata.open(tmp_path / "out").samples["id"]))
    assert ids[0] < ids[1]
    with pytest.raises(hldata.HldataError, match="0 unlabelled samples, not 1"):
        hldata.subset(drawn.path, tmp_path / "out", unlabelled=1)


@pytest.mark.parametrize("working_folder", [True, False])
def test_no_name_of_a_withdrawn_subject_stays_and_it_does_not_return(captured, tmp_path, working_folder):
    sources, root = [captured.path.with_name("photos") / name for name in ("club", "lone")], tmp_path / "two"
    hldata.ingest(sources, root)
    (root / "decisions.csv").write_text("file,decision,note\nclub/1.jpg,,ask for consent\n")
    if not working_folder:
        shutil.rmtree(root / ".hldata")
    hldata.withdraw(root, subject="club/1.jpg")
    assert not any(b"club" in data for data in contents(root).values())
    assert set(hldata.open(root).files["source_file"]) == {"lone/only.jpg"}
    assert hldata.ingest(sources, root, keep_shake=True).files == {"input": 1, "skipped": 4}
