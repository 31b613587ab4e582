"""The `run` command."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import hldata
from hldata.errors import HldataError
from hldata.release.folder import WORK, PathArg, as_paths, checksum, current, files_under, stamp
from hldata.release.identity import stable_id
from hldata.release.reader import read_info
from hldata.release.schema import INFO
from hldata.settings import RunSettings
from hldata.sources.walk import walk
from hldata.workflows.recipe import Step, read_recipe

_DONE = ".hldata-steps"
_NO_BEARING = ("workers", "scheduler")


@dataclass(frozen=True)
class Outcome:
    """`result` is what the step's function returned. A step that `failed` ran, and its check or verdict failed."""

    command: str
    out: Path | None
    status: Literal["done", "skipped", "failed"]
    result: Any = None


def _state(path: Path) -> str:
    """Changes when what a step would read there does. A release that was only written again is the same."""
    if path.is_dir() and (info := read_info(path)) and "checksums" in info:
        decisions = [checksum(file) for file in path.glob("*.csv")]
        return stable_id(
            checksum(current(path, INFO)),
            *decisions,
            [(name, entry.stat(follow_symlinks=False).st_size) for name, entry in files_under(path)],
        )
    return stamp((file.name, file.path) for file in walk(path)) if path.exists() else "absent"


def _fingerprint(step: Step) -> str:
    assert step.out
    arguments = sorted((key, str(value)) for key, value in step.arguments.items() if key not in _NO_BEARING)
    return stable_id(hldata.__version__, step.command, step.must_pass, arguments, *map(_state, step.reads))


def _written(out: Path) -> str:
    return stamp(files_under(out)) if out.is_dir() and not (out / WORK / "committed").exists() else "absent"


def _perform(step: Step, records: Path) -> Outcome:
    """A step is done if its settings, its inputs and its output are as it left them. Checks always run."""
    out, function = step.out, getattr(hldata, step.command.replace("-", "_"))
    record, fingerprint = records / stable_id(out, *step.reads), _fingerprint(step) if out else ""
    if out and record.exists() and record.read_bytes() == f"{fingerprint} {_written(out)}".encode():
        return Outcome(step.command, out, "skipped")
    result = function(**step.arguments)
    failed = (
        not result if step.command == "verify" else step.command == "train-baseline" and result["verdict"] == "fail"
    )
    facts = result if isinstance(result, dict) else vars(result)
    retry = facts.get("failed") or facts.get("reasons", facts).get("unreadable")
    if out and not retry and not (failed and step.must_pass):
        records.mkdir(parents=True, exist_ok=True)
        record.write_bytes(f"{fingerprint} {_written(out)}".encode())
    return Outcome(step.command, out, "failed" if failed and step.must_pass else "done", result)


def run(recipe: PathArg, **options: Any) -> list[Outcome]:
    """Run a TOML recipe's steps in order, skipping those already done, up to the first that fails its check.

    `options` are the fields of `RunSettings`; `set` may be a dict.
    """
    settings, (path,) = RunSettings.parse(options), as_paths(recipe)
    (folder,) = as_paths(settings.folder or path.parent)
    steps, outcomes = read_recipe(path, folder.absolute(), settings.overrides), list[Outcome]()
    for number, step in enumerate(steps):
        made = [earlier.out for earlier in steps[:number] if earlier.out]
        for source in step.reads:
            if not source.exists() and not any(source.is_relative_to(out) for out in made):
                raise HldataError(f"{path}: {step.command} reads {source}, which does not exist. Check the path.")
    for number, step in enumerate(steps, 1):
        print(f"{number}/{len(steps)} {step.command} {step.out or ''}", file=sys.stderr)
        outcomes.append(_perform(step, folder / _DONE))
        if outcomes[-1].status == "failed":
            break
    return outcomes
