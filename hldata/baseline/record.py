"""A run's record of what it was trained on, so that none of that is later called held out."""

import json
from dataclasses import replace
from pathlib import Path

from hldata.errors import HldataError
from hldata.files import write_atomically
from hldata.outputs import RUN_FORMAT, RUN_RECORD, read_object
from hldata.parallel import Workers
from hldata.release.leaks import Shown, find_links, refuse_leaks, with_sketches

_STORED = ("split", "subject", "group", "photo", "checksum", "fingerprint")


def write_record(run: Path, shown: list[Shown], inherited: list[Shown], held_out: str | None, scratch: Path) -> None:
    """The split that was `held_out` is recorded as `test`, so `val` is only what may have chosen the weights.

    `inherited` is what the starting network had learnt from.
    """
    own = [replace(each, split="test") if each.split == held_out else each for each in shown]
    pictures = [
        {name: getattr(each, name) for name in _STORED} | {"picture": str(each.picture.absolute())}
        for each in own + inherited
    ]
    write_atomically(run / RUN_RECORD, json.dumps({"format": RUN_FORMAT, "pictures": pictures}).encode(), scratch)


def read_record(run: Path) -> list[Shown] | None:
    """None for a run of hldata 0.2, or a model that has left its run."""
    path = (run.parent if run.is_file() else run) / RUN_RECORD
    if not path.exists():
        return None
    try:
        stored = read_object(path)["pictures"]
        return [Shown(**each | {"picture": Path(each["picture"]), "origin": f"the run {run}"}) for each in stored]
    except (KeyError, TypeError) as error:
        raise HldataError(f"{path} is damaged. Copy it again, or run the train-baseline that made it again.") from error


def check_held_out(record: list[Shown], scored: list[Shown], advice: str) -> None:
    """Pictures are compared too, as far as the run's releases still lie where they did."""
    proven = {each.checksum for each in record if each.split == "test"}
    unproven = [each for each in scored if each.checksum not in proven]
    learnt = [each for each in record if each.split != "test"]
    if unproven:
        with Workers() as workers:
            links = find_links(with_sketches([*learnt, *unproven], workers), workers)
        across = (link for link in links if link.first.origin != link.second.origin)
        refuse_leaks(across, f"The run has learnt from it, so it is not held out. {advice}")
