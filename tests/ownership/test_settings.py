"""A release remembers its settings, and refuses a change that would lose something."""

import pytest

import hldata
from helpers import SMALL, camera_card, contents, everything, placed, poster, run_cli, save


def test_ingest_remembers_what_is_left_out(card_a, tmp_path):
    out = tmp_path / "r"
    first = run_cli("ingest", card_a, "--out", out, "--split", "0,0,1", "--fit", "pad", "--size", "96x64", "--fuse")
    before = hldata.open(out)
    camera_card(tmp_path / "B", 2, 1)
    hldata.ingest(tmp_path / "B", out, licence="MIT", keep_shake=True)
    last = run_cli("ingest", card_a, "--out", out, "--no-keep-shake", "--workers", 1)
    assert (first.returncode, last.returncode) == (0, 0)
    after = hldata.open(out)
    assert after.info["settings"] == before.info["settings"] | {"licence": "MIT"} and after.info["licence"] == "MIT"
    assert list(after.samples["split"]) == ["test"] * 6
    hldata.ingest(card_a, out, reset="licence")
    assert hldata.open(out).info["licence"] is None


def test_synth_remembers_its_settings_and_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.txt").write_text("zebra\nquokka\n")
    hldata.synth(out="r", count=2, seed=4, licence="MIT", words="words.txt", sigma=2, **SMALL)
    before = contents(tmp_path / "r")
    monkeypatch.chdir(tmp_path / "r")
    assert hldata.synth(out=".").unchanged
    hldata.synth(out=".", count=3)
    assert {name for name in before if "/" in name} < contents(tmp_path / "r").keys()
    assert hldata.open(".").info["licence"] == "MIT"


@pytest.mark.parametrize(
    ("change", "loss"),
    [({"split": "0,0,1"}, "move 3 of its subjects"), ({"fuse": False}, "of 2 of"), ({"min_glare": 0.9}, "of 6 of")],
)
def test_ingest_refuses_a_loss_before_writing(card_a, release, change, loss):
    camera_card(card_a / "no-reference", 3, 1)[0].unlink()
    assert hldata.ingest(card_a, release, fuse=True).references == {"captured": 4, "fused": 2}
    before = everything(release)
    with pytest.raises(hldata.HldataError, match=f"{loss}.*--force"):
        hldata.ingest(card_a, release, **change)
    assert everything(release) == before
    hldata.ingest(card_a, release, force=True, **change)
    assert hldata.open(release).info["settings"].items() >= change.items()


@pytest.mark.parametrize("change", [{"count": 1}, {"seed": 1}, {"split": "0,0,1"}, {"variants": 1}])
def test_synth_refuses_a_loss_before_writing(tmp_path, change):
    hldata.synth(out=tmp_path, count=2, variants=2, split="1,0,0", **SMALL)
    before, samples = everything(tmp_path), placed(tmp_path)
    with pytest.raises(hldata.HldataError, match="--force"):
        hldata.synth(out=tmp_path, **change)
    assert everything(tmp_path) == before
    hldata.synth(out=tmp_path, force=True, **change)
    assert placed(tmp_path) != samples


@pytest.mark.parametrize("how", ["deleted", "damaged", "replaced"])
def test_a_source_that_has_lost_a_picture_drops_no_sample(tmp_path, how):
    files = [save(tmp_path / "clean" / f"{n}.png", poster(n)) for n in range(3)]
    hldata.synth(files[0].parent, tmp_path / "r", **SMALL)
    before = everything(tmp_path / "r")
    {
        "deleted": files[0].unlink,
        "damaged": lambda: files[0].write_text("x"),
        "replaced": lambda: save(files[0], poster(9)),
    }[how]()
    with pytest.raises(hldata.HldataError, match="drop the targets of 3"):
        hldata.synth(files[0].parent, tmp_path / "r")
    assert everything(tmp_path / "r") == before
