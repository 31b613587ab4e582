"""Know a `synth` that would change nothing."""

from pathlib import Path

from pydantic import TypeAdapter

import hldata
from hldata.release.folder import COMMITTED, WORK, files_under, stamp, write_atomically
from hldata.release.identity import stable_id
from hldata.release.summary import Summary
from hldata.settings import SynthSettings
from hldata.sources.walk import walk

_FINISHED = f"{WORK}/finished.json"
_RECORD = TypeAdapter(tuple[str, str, Summary], config={"defer_build": True})


class Rerun:
    """Goes by the settings, and by the names, sizes and times of all that is read and written."""

    def __init__(self, out: Path, sources: list[Path], settings: SynthSettings) -> None:
        layout = Path(settings.layout) if settings.layout and Path(settings.layout).is_file() else None
        read = [path for path in (*sources, layout, settings.fonts, settings.words) if path and path.exists()]
        stamps = [(path.resolve().name, stamp((file.name, file.path) for file in walk(path))) for path in read]
        self._out, self.given = out, stable_id(hldata.__version__, settings.model_dump_json(), stamps)

    def earlier(self) -> Summary | None:
        """The last run's summary, if nothing has changed since."""
        try:
            given, written, summary = _RECORD.validate_json((self._out / _FINISHED).read_bytes())
        except (OSError, ValueError):
            return None
        same = given == self.given and written == stamp(files_under(self._out))
        return summary if same and not (self._out / COMMITTED).exists() else None

    def record(self, summary: Summary) -> None:
        """`summary` must hold no path of this machine."""
        write_atomically(self._out / _FINISHED, _RECORD.dump_json((self.given, stamp(files_under(self._out)), summary)))
