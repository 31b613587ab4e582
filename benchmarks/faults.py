"""Kill each writing command at random moments, run it again, and compare with an unbroken run.

python benchmarks/faults.py [--kills 50] [synth] [ingest] [export] [subset] [withdraw] [audit] [run] [train] [restore]
"""

import argparse
import random
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from measure import HLDATA

import hldata
from hldata.synthesis.shoot import simulate_shoot

SMALL = "--size 128x96 --split 0.5,0,0.5"
COMMANDS = {  # What is there before, and the command to kill.
    "synth": (f"synth --count 4 {SMALL} --out out", f"synth --count 12 {SMALL} --workers 2 --out out"),
    "ingest": (f"ingest first {SMALL} --out out", f"ingest shoot {SMALL} --workers 1 --out out"),
    "export": ("export drawn --format hf --out out", "export drawn --format folders --out out"),
    "subset": ("subset drawn --pairs 5 --out out", "subset drawn --pairs 100 --out out"),
    "withdraw": (f"ingest shoot {SMALL} --out out", "withdraw out --subject IMG_0001.JPG"),
    "audit": (None, "audit drawn --count 8 --workers 1 --out out"),
    "run": (None, "run recipe.toml --folder out"),
    "train": (None, "train-baseline tiny --steps 8 --ocr off --out out"),
    "restore": ("train-baseline tiny --steps 2 --ocr off --out model", "restore first --run model --out out"),
}
RECIPE = """
step = [
    {command = "synth", count = 6, size = "128x96", workers = 1, out = "drawn"},
    {command = "export", release = "drawn", format = "folders", out = "export"},
]
"""
TIMED = ("tensorboard", "checkpoint.safetensors", "metrics.json")
"""A run's files that hold times, as its page does."""


def result(folder: Path, name: str) -> dict[Path, bytes]:
    aside = {".hldata", ".hldata-steps", *((*TIMED, "report.html") if name == "train" else ())}
    paths = (path for path in folder.rglob("*") if path.is_file() and aside.isdisjoint(path.parts))
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def start(command: str, folder: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [*HLDATA, *command.split()], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def torment(name: str, folder: Path, kills: int) -> None:
    (before, command), out, saved = COMMANDS[name], folder / "out", folder / f"before-{name}"

    def reset() -> None:
        shutil.rmtree(out, ignore_errors=True)
        if saved.exists():
            shutil.copytree(saved, out)

    reset()
    if before and start(before, folder).wait():
        raise SystemExit(f"Failed: {before}")
    if out.exists():
        out.rename(saved)
    reset()
    began = time.perf_counter()
    start(command, folder).wait()
    seconds, expected, cut, differing, damaged = time.perf_counter() - began, result(out, name), 0, 0, 0
    assert expected
    for _ in range(kills):
        reset()
        process = start(command, folder)
        with suppress(subprocess.TimeoutExpired):
            process.wait(random.uniform(0.4, 1) * seconds)  # Before that, Python is still starting.
        process.kill()
        cut += process.wait() != 0
        if (saved / "release.json").exists():
            damaged += any(finding.problem != "stray" for finding in hldata.verify(out, workers=1).findings)
        differing += start(command, folder).wait() != 0 or result(out, name) != expected
    print(
        f"{name:<9} {cut} of {kills} runs cut short; {damaged} damaged a release; {differing} ended otherwise",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", default=list(COMMANDS))
    parser.add_argument("--kills", type=int, default=50)
    arguments = parser.parse_args()
    random.seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for shoot, scenes in (("first", 1), ("shoot", 2)):
            simulate_shoot(root / shoot, scenes, size=(256, 192))
        hldata.synth(out=root / "drawn", count=60, size="128x96", workers=1)
        hldata.synth(out=root / "tiny", count=2, size="48x32", split="1,0,0", workers=1)
        (root / "recipe.toml").write_text(RECIPE)
        for each in arguments.commands:
            torment(each, root, arguments.kills)
