"""The `run` command."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import hldata
from hldata.errors import HldataError
from hldata.files import PathArg, as_path, checksum, files_under
from hldata.outputs import current
from hldata.receipts import Receipt, stamp
from hldata.release.identity import stable_id
from hldata.release.info import INFO, read_info
from hldata.settings import RunSettings
from hldata.sources.walk import walk
from hldata.workflows.recipe import Step, find_recipe, read_recipe

_DONE = ".hldata-steps"
_NO_BEARING = ("workers", "scheduler")
_KEEP_THEIR_OWN_RECEIPT = ("ingest", "synth")


@dataclass(frozen=True)
class Outcome:
    """`result` is what the step's function returned. A step that `failed` ran, and its check or verdict failed."""

    command: str
    out: Path | None
    status: Literal["done", "skipped", "failed"]
    result: Any = None


def _state(path: Path) -> str:
    """Changes when what a step would read there does. A release that was only written again is the same."""
    if path.is_dir() and (info := read_info(path)) and info.checksums:
        decisions = [checksum(file) for file in path.glob("*.csv")]
        return stable_id(
            checksum(current(path, INFO)),
            *decisions,
            [(name, entry.stat(follow_symlinks=False).st_size) for name, entry in files_under(path)],
        )
    return stamp((file.name, file.path) for file in walk(path)) if path.exists() else "absent"


def _receipt(step: Step, out: Path, records: Path) -> Receipt:
    arguments = sorted((key, str(value)) for key, value in step.arguments.items() if key not in _NO_BEARING)
    asked = (step.command, step.must_pass, arguments, *map(_state, step.reads))
    return Receipt(records / stable_id(out), out, asked)


def _perform(step: Step, records: Path) -> Outcome:
    """A step is skipped if its settings, its inputs and its output are as it left them. Checks always run."""
    function = getattr(hldata, step.command.replace("-", "_"))
    if step.command in _KEEP_THEIR_OWN_RECEIPT:
        summary = function(**step.arguments)
        return Outcome(step.command, step.out, *(("skipped", None) if summary.unchanged else ("done", summary)))
    receipt = step.out and _receipt(step, step.out, records)
    if receipt and receipt.result() is not None:
        return Outcome(step.command, step.out, "skipped")
    result = function(**step.arguments)
    if step.must_pass and _has_failed(step.command, result):
        return Outcome(step.command, step.out, "failed", result)
    if receipt and not _has_unread_files(step.command, result):
        receipt.write()
    return Outcome(step.command, step.out, "done", result)


def _has_failed(command: str, result: Any) -> bool:
    return (command == "verify" and not result) or (command == "train-baseline" and result["verdict"] == "fail")


def _has_unread_files(command: str, result: Any) -> bool:
    return bool((command == "restore" and result.failed) or (command == "audit" and result["unreadable"]))


def run(recipe: PathArg, **options: Any) -> list[Outcome]:
    """Run a TOML recipe's steps in order, skipping those already done, up to the first that fails its check.

    `recipe` is a file, or a bundled recipe's name. `options` are the fields of `RunSettings`; `set` may be a dict.
    """
    settings = RunSettings.parse(options)
    path, is_bundled = find_recipe(as_path(recipe))
    folder = as_path(settings.folder or (Path() if is_bundled else path.parent))
    steps, outcomes = read_recipe(path, folder.absolute(), settings.overrides), list[Outcome]()
    for number, step in enumerate(steps):
        made = [earlier.out for earlier in steps[:number] if earlier.out]
        for source in step.reads:
            if not as_path(source).exists() and not any(source.is_relative_to(out) for out in made):
                raise HldataError(f"{path}: {step.command} reads {source}, which does not exist. Check the path.")
    for number, step in enumerate(steps, 1):
        print(f"{number}/{len(steps)} {step.command} {step.out or ''}", file=sys.stderr)
        outcomes.append(_perform(step, folder / _DONE))
        if outcomes[-1].status == "failed":
            break
    return outcomes
