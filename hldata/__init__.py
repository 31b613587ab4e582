"""Build, check and prove datasets of text images spoiled by highlights and blur.

Each command is a function here. They are imported on first use, so that `import hldata` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hldata.errors import HldataError

if TYPE_CHECKING:
    from hldata.baseline.evaluate import evaluate
    from hldata.baseline.restore import restore
    from hldata.capture.ingest import ingest
    from hldata.release.reader import Release, open
    from hldata.synthesis.degrade import Degrade, replay
    from hldata.synthesis.synth import synth
    from hldata.workflows.demo import demo
    from hldata.workflows.train import train_baseline

__version__ = "0.1.0"
__all__ = [
    "Degrade",
    "HldataError",
    "Release",
    "demo",
    "evaluate",
    "ingest",
    "open",
    "replay",
    "restore",
    "synth",
    "train_baseline",
]

_HOMES = {
    "Degrade": "synthesis.degrade",
    "Release": "release.reader",
    "demo": "workflows.demo",
    "evaluate": "baseline.evaluate",
    "ingest": "capture.ingest",
    "open": "release.reader",
    "replay": "synthesis.degrade",
    "restore": "baseline.restore",
    "synth": "synthesis.synth",
    "train_baseline": "workflows.train",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'hldata' has no attribute '{name}'")
        return getattr(import_module(f"hldata.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
