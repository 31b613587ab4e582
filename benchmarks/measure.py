"""Timing and memory, for functions and for whole commands."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

HLDATA = (sys.executable, "-m", "hldata")
PEERS = (sys.executable, Path(__file__).with_name("peers.py"))


def milliseconds(work: Callable[[], object], repeats: int = 30) -> float:
    """The median, after a warm-up."""
    times = []
    for _ in range(repeats + 2):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * median(times[2:])


def command(*arguments: object, allowed: tuple[int, ...] = (0,)) -> tuple[float, float]:
    """Seconds, and the peak resident megabytes of the command and its workers together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.25)
    if process.wait() not in allowed:
        raise SystemExit(f"Failed: {' '.join(map(str, arguments))}")
    return time.perf_counter() - start, peak / 2**20


def compare(work: str, ours: float, peer: str, theirs: float, unit: str) -> None:
    print(f"{work:<38} {ours:8.2f} {unit:<3} {peer:<34} {theirs:8.2f} {unit:<3} {theirs / ours:5.2f}x", flush=True)
