"""Every command, through the command line, its function and a recipe, beside its peer where it has one."""

import json
import shutil
import time
from collections.abc import Callable
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

from measure import HLDATA, PEERS, command, milliseconds

import hldata
from hldata.report.review.app import create_app
from hldata.synthesis.shoot import simulate_shoot
from hldata.workflows.recipe import COMMANDS


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    with redirect_stderr(StringIO()):
        work()
    return time.perf_counter() - start


def three_ways(scratch: Path, name: str, inputs: dict[str, Path], options: dict[str, Any], peer: str | None) -> None:
    """The function is timed in this process, whose imports are done; the others whole."""
    outs = [
        {"out": scratch / "outs" / way} if COMMANDS[name].writes else {} for way in ("command", "function", "recipe")
    ]
    first, *others = inputs.items()
    flags = [part for key, value in (dict(others) | options | outs[0]).items() for part in (f"--{key}", value)]
    times = (
        [command(*HLDATA, name, *first[1:], *flags, allowed=(0, 1))[0]]
        if first[1]
        else [command(*HLDATA, name, *flags)[0]]
    )
    given = {key: value for key, value in inputs.items() if value} | options
    times.append(seconds(lambda: getattr(hldata, name.replace("-", "_"))(**given, **outs[1])))
    step = {"command": name, "must_pass": False} | given | outs[2]
    (recipe := scratch / "recipe.toml").write_text(
        "[[step]]\n" + "".join(f"{key} = {json.dumps(value, default=str)}\n" for key, value in step.items())
    )
    times.append(command(*HLDATA, "run", recipe)[0])
    line = f"{name} {options.get('format', '')}".ljust(20) + "".join(f"{each:9.2f}" for each in times)
    if peer:
        theirs = command(*PEERS, peer, first[1], scratch / "outs" / "peer")[0]
        line += f"   peers.py {peer:<12}{theirs:6.2f} {theirs / times[0]:5.2f}x"
    print(line, flush=True)
    shutil.rmtree(scratch / "outs", ignore_errors=True)


def time_commands(scratch: Path, scenes: int) -> None:
    release, shoot, run, few = (scratch / name for name in ("release", "shoot", "run", "few"))
    with redirect_stderr(StringIO()):
        hldata.synth(out=release, count=scenes, split="0.85,0,0.15", seed=2)
        hldata.subset(release, few, pairs=scenes // 5)
        hldata.synth(out=scratch / "tiny", count=1, size="64x64", split="1,0,0")
        hldata.train_baseline(scratch / "tiny", run, steps=1, ocr="off")
    simulate_shoot(shoot, max(1, scenes // 25))
    (scratch / "outs").mkdir()
    print(f"\n{scenes} scenes, seconds".ljust(21) + f"{'command':>9}{'function':>9}{'recipe':>9}")
    for name, inputs, options, peer in (
        ("synth", {"source": None}, {"count": scenes}, None),
        ("ingest", {"sources": shoot}, {}, "resize"),
        ("verify", {"releases": release}, {}, "verify"),
        ("audit", {"source": release}, {"count": scenes}, None),
        *(("export", {"release": release}, {"format": each}, each) for each in ("hf", "webdataset", "folders")),
        ("subset", {"release": release}, {}, None),
        ("evaluate", {"release": release}, {"outputs": release / "input", "ocr": "off"}, "evaluate"),
        ("restore", {"photos": few / "input", "run": run}, {}, None),
        ("train-baseline", {"releases": few}, {"steps": 5, "ocr": "off"}, None),
    ):
        (scratch / "outs").mkdir(exist_ok=True)
        three_ways(scratch, name, inputs, options, peer)
    opened = hldata.open(release)
    dataset, (first, second) = opened.dataset(), opened.samples["id"][[0, 3]]
    functions = {
        "open, one sample": lambda: hldata.open(release)[0],
        "dataset, one item": lambda: dataset[0],
        "replay": lambda: hldata.replay(opened, first),
        "review, to its status": lambda: create_app(opened).test_client().get("/status"),
    }
    for name, function in functions.items():
        print(f"{name:<29}{milliseconds(function, 5) / 1000:9.3f}")
    took = command(*HLDATA, "withdraw", release, "--subject", first)[0]
    print(f"{'withdraw':<20}{took:9.2f}{seconds(lambda: hldata.withdraw(release, subject=second)):9.2f}")
