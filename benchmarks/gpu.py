"""Every check that needs a GPU, in under eight minutes and with no network: python benchmarks/gpu.py OUT [CHECK...]

Each check has a process of its own, so that a fault on the device costs only that one. Exits with 1 unless all pass.
"""

import argparse
import logging
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from gpu_checks import CHECKS, Setup

from hldata_restoration import RestorationError
from hldata_restoration.devices import choose_device

_SECONDS = 460  # For all checks together, which leaves 20 of the eight minutes for imports.
_MOST_SECONDS = 200  # For one, so that a hang leaves time for others.
_NOT_POSSIBLE = 77  # The exit status of a check that this machine lacks something for.


class Fallbacks(logging.Handler):
    """The product goes on without a kernel, the compiler or a graph, and warns that it is slower. Here that fails."""

    seen = False

    def emit(self, record: logging.LogRecord) -> None:
        print(f"  {record.getMessage()}", flush=True)
        self.seen |= "slower" in record.getMessage()


def run_here(name: str, setup: Setup) -> int:
    logging.getLogger("hldata_restoration").addHandler(fallbacks := Fallbacks())
    findings = []
    for finding in CHECKS[name](setup):
        print(f"  {finding}", flush=True)
        findings.append(finding)
    if fallbacks.seen or any(finding.met is False for finding in findings):
        return 1
    return _NOT_POSSIBLE if any(finding.met is None for finding in findings) else 0


def run_apart(name: str, options: list[str], seconds: float) -> str:
    if seconds <= 0:
        return "open: no time was left"
    print(f"{name}:", flush=True)
    process = subprocess.Popen([sys.executable, __file__, *options, "--only", name])
    try:
        status = process.wait(seconds)
    except subprocess.TimeoutExpired:
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.kill()
        process.wait()
        return f"open: stopped after {seconds:.0f} s"
    return {0: "passed", _NOT_POSSIBLE: "open: this machine lacks something"}.get(status, "FAILED")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="A folder for the data, runs and profiles.")
    parser.add_argument("checks", nargs="*", help=f"Default: all of {', '.join(CHECKS)}.")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--size", default="512x352", help="A smaller size tries the script itself on a CPU.")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.checks) - set(CHECKS):
        parser.error(f"There is no check {min(unknown)}. Choose from: {', '.join(CHECKS)}.")
    deadline = time.monotonic() + _SECONDS
    try:
        device = choose_device(arguments.device)
    except RestorationError:
        parser.error(f"This torch has no device {arguments.device}.")
    width, height = map(int, arguments.size.split("x"))
    setup = Setup(arguments.out / arguments.size, device, (width, height))
    if arguments.only:
        return run_here(arguments.only, setup)
    setup.prepare()
    options = [str(arguments.out), "--device", arguments.device, "--size", arguments.size]
    outcomes = {
        name: run_apart(name, options, min(_MOST_SECONDS, deadline - time.monotonic()))
        for name in arguments.checks or CHECKS
    }
    print("", *(f"{name:<12} {outcome}" for name, outcome in outcomes.items()), sep="\n")
    return int(set(outcomes.values()) != {"passed"})


if __name__ == "__main__":
    sys.exit(main())
