import json
import re
import sys
from pathlib import Path

import pytest

import hldata
from helpers import card, run_cli, save, shoot
from hldata.cli import main

TRAIN_EXTRA = ("torch", "albumentations", "safetensors", "tensorboard")


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["hldata", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_help_imports_nothing_heavy():
    result = run_cli("--help", without=("numpy", "cv2", "pandas", "pyarrow", "torch", "rich"))
    assert result.returncode == 0 and "train-baseline" in result.stdout


def test_ingest_and_synth_work_without_torch_and_training_names_its_extra(tmp_path):
    for name, glare in (("1", None), ("2", (0.4, 0.5))):
        save(tmp_path / f"photos/{name}.jpg", shoot(card(), glare=glare))
    for command in (["ingest", tmp_path / "photos"], ["synth", "--count", 1, "--split", "1,0,0"]):
        result = run_cli(*command, "--out", tmp_path / command[0], "--json", "--workers", 1, without=TRAIN_EXTRA)
        assert json.loads(result.stdout)["kinds"]["highlight"] == 1, result.stderr
    for command in (["train-baseline", tmp_path / "synth"], ["demo"]):
        result = run_cli(*command, "--out", tmp_path / "run", without=TRAIN_EXTRA)
        assert (result.returncode, 'pip install ".[train]"' in result.stderr, "Traceback" in result.stderr) == (
            2,
            True,
            False,
        )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ingest nowhere --out o", "nowhere does not exist"),
        ("ingest empty --out o", "empty holds no photos"),
        ("synth empty --out o", "empty holds no photos"),
        ("ingest broken --out o", "a.jpg: The file is damaged"),
        ("synth broken --out o", "a.jpg: The file is damaged"),
        ("ingest broken --out o --size big", "--size can't be 'big': give 'native', or WIDTHxHEIGHT"),
        ("synth --out o --sigma 3:1", "--sigma can't be '3:1'"),
        ("synth --out o --split 0.5,0.2,0.1", "add up to 1"),
        ("synth --out o --count 0", "--count can't be 0"),
        ("synth --out o --fit squash", "'squash' is not one of"),
        ("synth broken --out o --layout sd9", "no layout 'sd9'"),
        ("synth --out o --repair", "--repair is for a source of pairs"),
        ("synth --out broken/a.jpg/o", "Not a directory"),
        ("train-baseline empty --out o", "empty is not a release"),
        ("train-baseline empty --out o --minutes nan", "--minutes can't be nan"),
        ("restore broken --run empty --out o", "holds no model.safetensors"),
        ("demo --out broken", "holds other files"),
    ],
)
def test_bad_input_gets_a_sentence(cli, line, message):
    Path("empty").mkdir()
    Path("broken").mkdir()
    Path("broken/a.jpg").write_bytes(b"not a photo")
    code, out, err = cli(line)
    assert (code, out) == (2, "") and message in err
    assert not Path("o").exists()


def test_bad_training_options(cli, drawn):
    assert "--device tpu is not available" in cli(f"train-baseline {drawn.path} --out o --device tpu")[2]
    assert "no ablation 'none'" in cli(f"train-baseline {drawn.path} --out o --ablation none")[2]


def test_options_as_people_type_them(cli):
    save(Path("photos/1.png"), card())
    assert cli("synth photos --out o --count 1 --size 128X96 --split 80,10,10 --fit PAD")[0] == 0
    assert hldata.open("o").info["settings"].items() >= {"size": "128x96", "split": "0.8,0.1,0.1", "fit": "pad"}.items()
    with pytest.raises(hldata.HldataError, match="Did you mean 'count'"):
        hldata.synth(out="o", cuont=1)


def test_demo_ends_by_naming_its_page(cli, monkeypatch):
    monkeypatch.setattr("hldata.workflows.demo._SHOT_SCENES", 1)
    code, out, _ = cli("demo --minutes 0.01 --scenes 6")
    assert code == 0 and "After, " in Path(re.fullmatch(r"Open (.*) to see.*\n", out)[1]).read_text()


def test_the_api_pages_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/api.md").read_text(), re.DOTALL):
        exec(block, names)
    assert names["restored"].written and names["scores"]["overall"]["samples"] > 0
