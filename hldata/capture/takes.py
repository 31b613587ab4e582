"""Measure and judge shots against one view of their scene."""

from dataclasses import dataclass, replace

import numpy as np

from hldata.capture.judge import fault_of
from hldata.capture.kinship import Kinship, kinship_of
from hldata.capture.shots import Shot, load_view
from hldata.imaging import Pixels, Warp
from hldata.imaging.align import Alignment
from hldata.imaging.compare import Comparison
from hldata.imaging.register import Registrar, Registration
from hldata.imaging.sharpness import BlurFit
from hldata.imaging.tone import Tone
from hldata.imaging.view import View
from hldata.release.decisions import Decision
from hldata.release.workspace import Workspace
from hldata.settings import IngestSettings


@dataclass(frozen=True, eq=False)
class Take:
    """What was measured of a shot, in the view of its scene's leader. It holds no view, so scenes can be large."""

    shot: Shot
    warp: Warp
    kinship: Kinship = "same"
    match: float = 1.0
    blur_radius: float = 0.0
    shaken: bool = False
    found: tuple[Alignment, Alignment, BlurFit, bool, bool] | None = None
    """Its registration, less the views."""
    fault: str | None = None
    glare_area: float = 0.0
    tone: Tone | None = None
    lift: Pixels | None = None

    @classmethod
    def alone(cls, shot: Shot) -> "Take":
        return cls(shot, np.eye(3))

    def measured(self, comparison: Comparison) -> "Take":
        return replace(self, fault=None, glare_area=comparison.glare_area, tone=comparison.tone, lift=comparison.lift)


@dataclass(frozen=True)
class Bench:
    """What the work on one group of shots has at hand."""

    workspace: Workspace
    settings: IngestSettings
    decisions: dict[str, Decision]

    def view(self, shot: Shot) -> View:
        return load_view(self.workspace, shot)

    def decision(self, shot: Shot) -> Decision:
        return self.decisions.get(shot.id, Decision())

    def compare(self, take: Take, base: View) -> Comparison:
        """A registered shot beside any view in its leader's frame."""
        assert take.found
        return Comparison(Registration(base, self.view(take.shot), *take.found))

    def takes(self, base: View, shots: list[Shot], starts: dict[Shot, Warp], *, judged: bool) -> list[Take]:
        """Register the shots to `base`; if `judged`, also find their faults, tone and glare."""
        registrar, takes = Registrar(base), []
        for shot in shots:
            pair = registrar(self.view(shot), starts.get(shot))
            found = (pair.rough, pair.fine, pair.blur, pair.shaken, pair.by_relief)
            take = Take(shot, pair.warp, kinship_of(registrar, pair), pair.match, pair.blur.radius, pair.shaken, found)
            takes.append(self._judge(take, Comparison(pair)) if judged else take)
        return takes

    def _judge(self, take: Take, comparison: Comparison) -> Take:
        overruled = self.decision(take.shot).verdict and take.kinship != "unrelated"
        fault = None if overruled else fault_of(comparison, take.kinship, self.settings)
        return replace(take, fault=fault) if fault else take.measured(comparison)
