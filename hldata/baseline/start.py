"""The run that `--init` names: the network that training starts from, and what that network has seen."""

from dataclasses import dataclass
from pathlib import Path

from hldata.baseline.model import model_file
from hldata.baseline.record import check_held_out, read_record
from hldata.errors import HldataError
from hldata.release.leaks import Shown


@dataclass(frozen=True)
class Start:
    model: Path
    learnt: list[Shown]
    """What it was trained or selected on, which the new run has then learnt from too."""
    notes: list[str]

    @classmethod
    def of(cls, run: Path, out: Path, scored: list[Shown]) -> "Start":
        """Refuses a run that has learnt from what is to be `scored`."""
        model = model_file(run)
        if model.parent.resolve() == out.resolve():
            raise HldataError(f"--init and --out both name {out}. Name another --out, so that the start is kept.")
        if (record := read_record(run)) is None:
            return cls(
                model, [], [f"{run} has no record of what it was trained on, so these pairs may not be held out."]
            )
        check_held_out(record, scored, "Give --init a run that has not seen it.")
        return cls(model, [each for each in record if each.split != "test"], [])
