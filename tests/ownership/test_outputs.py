"""No command replaces or deletes what another command, another source or the user made."""

import errno
import json
import shutil
from functools import partial
from itertools import permutations

import pyarrow.parquet as pq
import pytest

import hldata
from helpers import SMALL, camera_card, everything, poster, run_cli, save


def commands(card_a, trained):
    drawn = trained / "drawn"
    return {
        "ingest": lambda out: hldata.ingest(card_a, out, **SMALL),
        "synth": lambda out: hldata.synth(out=out, count=1, **SMALL),
        "subset": lambda out: hldata.subset(drawn, out),
        "export": lambda out: hldata.export(drawn, out, format="folders"),
        "audit": lambda out: hldata.audit(drawn, out, count=1),
        "train-baseline": lambda out: hldata.train_baseline(drawn, out, steps=2, ocr="off"),
        "restore": lambda out: hldata.restore(card_a / "IMG_0002.JPG", trained / "run", out),
    }


def test_no_command_writes_to_anothers_folder(card_a, trained, tmp_path):
    each = commands(card_a, trained)
    for name, command in each.items():
        command(tmp_path / name)
    before = everything(tmp_path)
    for owner, intruder in permutations(each, 2):
        with pytest.raises(hldata.HldataError, match="holds other files" if owner == "restore" else owner):
            each[intruder](tmp_path / owner)
    for command in each.values():
        for inside in ("input", ".hldata/copies", "new"):
            with pytest.raises(hldata.HldataError, match="lies in"):
                command(tmp_path / "ingest" / inside)
    assert everything(tmp_path) == before


@pytest.mark.parametrize(
    "mine",
    [
        "model.safetensors",
        "tensorboard/log",
        "audit.json",
        "run.json",
        "SHA256SUMS",
        "release.json",
        ".hldata/copies/a",
    ],
)
def test_a_users_file_under_one_of_our_names_is_not_ours(card_a, trained, tmp_path, mine):
    (path := tmp_path / "mine" / mine).parent.mkdir(parents=True)
    path.write_text("{}")
    for name, command in commands(card_a, trained).items():
        if name != "restore" or mine.startswith(".hldata"):
            with pytest.raises(hldata.HldataError, match="holds other files"):
                command(tmp_path / "mine")
    assert everything(tmp_path / "mine") == {mine: b"{}"}


def test_what_was_made_from_another_source_is_not_replaced(release, tmp_path):
    camera_card(tmp_path / "B", 2)
    hldata.ingest(tmp_path / "B", namesake := tmp_path / "other" / "r", **SMALL)
    makers = {
        "export": lambda source, out: hldata.export(source, out, format="hf"),
        "audit": lambda source, out: hldata.audit(source, out, count=1),
        "subset": hldata.subset,
        "synth": lambda source, out: hldata.synth(source, out, force=True, **SMALL),
    }
    for name, make in makers.items():
        make(release, tmp_path / name)
        before = everything(tmp_path / name)
        with pytest.raises(hldata.HldataError, match="another source"):
            make(namesake, tmp_path / name)
        assert everything(tmp_path / name) == before


def test_a_release_with_the_same_ids_is_another_source_too(trained, tmp_path):
    hldata.synth(out=tmp_path / "larger", count=3, split="1,0,0", size="128x96")
    for name, make in {"export": partial(hldata.export, format="hf"), "subset": hldata.subset}.items():
        make(trained / "drawn", tmp_path / name)
        with pytest.raises(hldata.HldataError, match="another source"):
            make(tmp_path / "larger", tmp_path / name)


def test_synth_tells_its_source_from_one_with_the_same_names_and_sizes(tmp_path):
    for n in range(2):
        save(tmp_path / "one" / f"{n}.bmp", poster(n)), save(tmp_path / "two" / f"{n}.bmp", poster(5 + n))
    hldata.synth(tmp_path / "one", tmp_path / "r", **SMALL)
    before = everything(tmp_path / "r")
    with pytest.raises(hldata.HldataError, match="another source"):
        hldata.synth(tmp_path / "two", tmp_path / "r")
    assert everything(tmp_path / "r") == before


def test_edits_in_an_output_are_kept(trained, tmp_path):
    hldata.audit(trained / "drawn", tmp_path / "audit", count=1)
    (tmp_path / "audit" / "pairs.csv").write_text("my notes")
    hldata.audit(trained / "drawn", tmp_path / "audit", count=2)
    hldata.audit(trained / "drawn", tmp_path / "audit", count=3)
    assert [path.read_text() for path in (tmp_path / "audit").glob("*edited*")] == ["my notes"]
    hldata.export(trained / "drawn", tmp_path / "export", format="hf")
    (tmp_path / "export" / "samples.parquet").write_text("mine")
    with pytest.raises(hldata.HldataError, match="would be replaced"):
        hldata.export(trained / "drawn", tmp_path / "export", format="folders")
    shutil.copytree(trained / "run", tmp_path / "run", ignore=shutil.ignore_patterns("checkpoint.*"))
    with pytest.raises(hldata.HldataError, match="holds a model"):
        hldata.train_baseline(trained / "drawn", tmp_path / "run", steps=2)


@pytest.mark.parametrize("damage", ["deleted", "garbled"])
def test_a_release_without_a_sound_header_is_no_empty_start(release, tmp_path, damage):
    camera_card(tmp_path / "B", 2, 1)
    (release / "release.json").unlink() if damage == "deleted" else (release / "release.json").write_text("{")
    before = everything(release)
    with pytest.raises(hldata.HldataError, match="missing or damaged"):
        hldata.ingest(tmp_path / "B", release)
    assert everything(release) == before


@pytest.mark.parametrize("line", ["ingest nowhere --out o", "ingest --out o", "synth --out o --fit squash"])
def test_json_has_the_error(tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    result = run_cli(*line.split(), "--json")
    assert result.returncode == 2 and json.loads(result.stdout)["error"] in result.stderr


def test_a_looping_link_gets_a_sentence(card_a, trained, tmp_path):
    (loop := tmp_path / "loop").symlink_to(loop)
    calls = [lambda command=command: command(loop / "out") for command in commands(card_a, trained).values()]
    calls += [
        lambda: hldata.ingest(loop, tmp_path / "r"),
        lambda: hldata.open(loop),
        lambda: hldata.run(loop),
        lambda: hldata.synth(out=tmp_path / "r", words=loop),
        lambda: hldata.evaluate(trained / "drawn", outputs=loop, on="all"),
    ]
    for call in calls:
        with pytest.raises(hldata.HldataError, match="leads back to itself"):
            call()
    (card_a / "loop.jpg").symlink_to("loop.jpg")
    (card_a / "up").symlink_to(".")
    summary = hldata.ingest(card_a, tmp_path / "r", **SMALL)
    assert (summary.samples, summary.reasons["unreadable"]) == (4, 1)


def test_a_full_disk_is_named_where_a_library_does_not(card_a, trained, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pq.ParquetWriter, "write", full)
    monkeypatch.setattr(pq.ParquetWriter, "write_table", full)
    for name in ("ingest", "synth", "subset", "export"):
        with pytest.raises(OSError, match=f"No space.*{name}"):
            commands(card_a, trained)[name](tmp_path / name)
