"""Know an `ingest` or `synth` that would change nothing."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

import hldata
from hldata.release.decisions import Sheet
from hldata.release.folder import COMMITTED, WORK, files_under, stamp, write_atomically
from hldata.release.identity import stable_id
from hldata.release.summary import Summary
from hldata.settings import Settings
from hldata.sources.walk import File

_FINISHED = "finished.json"
_RECORD = TypeAdapter(tuple[str, str, Summary], config={"defer_build": True})


class Rerun:
    """Goes by the settings and decisions, and by the names, sizes and times of all that is read and written."""

    def __init__(self, out: Path, read: Iterable[File], settings: Settings) -> None:
        decisions = [(row.file, row.verdict, row.scene) for row in Sheet(out).rows()]
        sources = stamp((f"{file.source}/{file.name}", file.path) for file in read)
        self._out, self.given = out, stable_id(hldata.__version__, settings.model_dump_json(), decisions, sources)

    def earlier(self) -> Summary | None:
        """The last run's summary, if nothing has changed since."""
        try:
            given, written, summary = _RECORD.validate_json((self._out / WORK / _FINISHED).read_bytes())
        except (OSError, ValueError):
            return None
        same = given == self.given and written == stamp(files_under(self._out))
        return replace(summary, path=self._out) if same and not (self._out / COMMITTED).exists() else None

    def record(self, summary: Summary) -> None:
        """A run that met an unreadable file is not done: that file is to be tried again."""
        if not summary.reasons["unreadable"]:
            record = (self.given, stamp(files_under(self._out)), replace(summary, path=None))
            write_atomically(self._out / WORK / _FINISHED, _RECORD.dump_json(record))


def forget_last_run(out: Path) -> None:
    (out / WORK / _FINISHED).unlink(missing_ok=True)
