"""The `demo` command."""

import sys
from pathlib import Path
from typing import Any

from hldata.baseline.model import REPORT, using_torch
from hldata.capture.ingest import ingest
from hldata.files import PathArg, as_path
from hldata.outputs import DEMO_MARK, check_output
from hldata.settings import DemoSettings
from hldata.synthesis.shoot import simulate_shoot
from hldata.synthesis.synth import synth
from hldata.workflows.train import train_baseline

_SHOT_SCENES = 6


def demo(out: PathArg = "hldata-demo", **options: Any) -> Path:
    """Simulate a shoot, ingest it, draw a benchmark and train on both, all under `out`. Returns the run's page."""
    settings, folder = DemoSettings.parse(options), as_path(out)
    check_output(folder, "demo", [])
    with using_torch():
        import hldata.baseline.training  # noqa: F401  Better to miss the extra now than after the first steps.
    folder.mkdir(parents=True, exist_ok=True)
    (folder / DEMO_MARK).touch()
    shoot, captured, synthetic, run = (folder / name for name in ("shoot", "captured", "synthetic", "run"))

    def step(text: str) -> None:
        print(f"\n{text}", file=sys.stderr)

    step(f"1/4 Simulating a tripod shoot in {shoot}")
    simulate_shoot(shoot, _SHOT_SCENES)
    step(f"2/4 hldata ingest {shoot} --out {captured}")
    ingest(shoot, captured)
    step(f"3/4 hldata synth --count {settings.scenes} --blur gaussian --out {synthetic}")
    synth(None, synthetic, count=settings.scenes, blur="gaussian")
    step(f"4/4 hldata train-baseline {captured} {synthetic} --preset quick --minutes {settings.minutes} --out {run}")
    metrics = train_baseline([captured, synthetic], run, preset="quick", minutes=settings.minutes, ocr="off")
    step(f"Verdict: {metrics['verdict']}. {metrics['reason']}")
    return run.resolve() / REPORT
