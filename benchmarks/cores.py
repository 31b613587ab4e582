"""Training, scoring and restoring on one core and on two: python benchmarks/cores.py OUT [--busy N]

Linux only. With --busy, N processes spin on the same two cores, and one thread on both stands against the default.
Imports are not timed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import hldata

STEPS = 40
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "LOKY_MAX_CPU_COUNT"), "1")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(release: Path, out: Path) -> dict[str, float]:
    run = out / "run"
    training = hldata.train_baseline(release, run, steps=STEPS, ocr="off", device="cpu")["training"]
    return {
        "training": training["seconds"],
        "scoring": seconds(lambda: hldata.evaluate(release, run=run, on="all", device="cpu")),
        "restoring": seconds(lambda: hldata.restore(release / "input", run, out / "restored", device="cpu")),
    }


def measure_apart(folder: Path, cores: list[int], settings: dict[str, str]) -> dict[str, float]:
    inherited = {name: value for name, value in os.environ.items() if name not in ONE_THREAD}
    command = [*pinned(cores), __file__, str(folder), "--measure"]
    return json.loads(subprocess.run(command, env=inherited | settings, capture_output=True, check=True).stdout)


def pinned(cores: list[int]) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), sys.executable]


def main(out: Path, busy: int) -> None:
    hldata.synth(out=out / "drawn", count=8, split="1,0,0")
    two = sorted(os.sched_getaffinity(0))[:2]
    spinners = [subprocess.Popen([*pinned(two), "-c", "while True: pass"]) for _ in range(busy)]
    try:
        alone, both = measure_apart(out, two if busy else two[:1], ONE_THREAD), measure_apart(out, two, {})
    finally:
        for spinner in spinners:
            spinner.kill()
    for work, took in both.items():
        print(f"{work:<10} one thread {alone[work]:6.1f} s, two cores {took:6.1f} s: {alone[work] / took:.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--busy", type=int, default=0)
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        with tempfile.TemporaryDirectory(dir=arguments.out) as scratch:
            print(json.dumps(measure(arguments.out / "drawn", Path(scratch))))
    else:
        main(arguments.out, arguments.busy)
