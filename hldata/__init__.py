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
    from hldata.checks.verify import verify
    from hldata.publish.export import export
    from hldata.publish.merge import merge
    from hldata.publish.subset import subset
    from hldata.publish.withdraw import withdraw
    from hldata.release.reader import Release, open
    from hldata.report.review import review
    from hldata.synthesis.degrade import Degrade, replay
    from hldata.synthesis.synth import synth
    from hldata.workflows.audit import audit
    from hldata.workflows.compare import compare
    from hldata.workflows.demo import demo
    from hldata.workflows.run import run
    from hldata.workflows.train import train_baseline

__version__ = "0.3.0"
__all__ = [
    "Degrade",
    "HldataError",
    "Release",
    "audit",
    "compare",
    "demo",
    "evaluate",
    "export",
    "ingest",
    "merge",
    "open",
    "replay",
    "restore",
    "review",
    "run",
    "subset",
    "synth",
    "train_baseline",
    "verify",
    "withdraw",
]

_HOMES = {
    "Degrade": "synthesis.degrade",
    "Release": "release.reader",
    "audit": "workflows.audit",
    "compare": "workflows.compare",
    "demo": "workflows.demo",
    "evaluate": "baseline.evaluate",
    "export": "publish.export",
    "ingest": "capture.ingest",
    "merge": "publish.merge",
    "open": "release.reader",
    "replay": "synthesis.degrade",
    "restore": "baseline.restore",
    "review": "report.review",
    "run": "workflows.run",
    "subset": "publish.subset",
    "synth": "synthesis.synth",
    "train_baseline": "workflows.train",
    "verify": "checks.verify",
    "withdraw": "publish.withdraw",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'hldata' has no attribute '{name}'")
        return getattr(import_module(f"hldata.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
