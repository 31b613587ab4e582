"""Whether a release's folder is what its tables say."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hldata.errors import HldataError, UnusableImageError
from hldata.files import OS_LITTER, WORK, checksum, files_under
from hldata.imaging import Array, Size, size_of
from hldata.imaging.near_duplicates import sketch
from hldata.imaging.png import png_size
from hldata.imaging.read import decode
from hldata.outputs import COMMITTED, current
from hldata.parallel import Workers
from hldata.release.images import ROLES
from hldata.release.info import INFO
from hldata.release.leaks import Shown, shown_in
from hldata.release.reader import Release
from hldata.release.scene_sheet import SCENES
from hldata.release.schema import MANIFEST, PAGE, TABLES, arrow_schema, describe
from hldata.release.selection import rejected_in
from hldata.release.sheet import DECISIONS
from hldata.sources.walk import printable


@dataclass(frozen=True)
class Finding:
    """`culprit` is a path in the release, or an id."""

    release: str
    problem: str
    culprit: str
    message: str


@dataclass(frozen=True, slots=True)
class _Promise:
    name: str
    checksum: str | None
    size: Size
    sketched: bool


def _inspect(release: Release, promise: _Promise) -> tuple[str, str] | Array | None:
    """A file's problem and what to say of it; or else its sketch, if that is wanted."""
    try:
        data = release.locate(promise.name).read_bytes()
    except HldataError:
        return "outside", "The path leads outside the release."
    except FileNotFoundError:
        return "missing", "The file is missing. Copy it again."
    except OSError as error:
        return "unreadable", f"The file can't be read ({error.strerror})."
    if hashlib.sha256(data).hexdigest() != promise.checksum:
        return "checksum", "The file differs from its checksum in the manifest. Copy it again."
    try:
        pixels = decode(data).pixels if promise.sketched else None
    except UnusableImageError as error:
        return "unreadable", str(error)
    if (size := png_size(data) if pixels is None else size_of(pixels)) != promise.size:
        found = "{}x{}".format(*size) if size else "no PNG"
        return "size", "It is {}, and the manifest says {}x{}.".format(found, *promise.size)
    return None if pixels is None else sketch(pixels)


class Inspection:
    """One release's `findings`, and what the search for leaks needs of it."""

    def __init__(self, release: Release, workers: Workers) -> None:
        self.release, self.findings = release, list[Finding]()
        self.files, self.shown = 0, list[Shown]()
        self._sketches: dict[Path, Array] = {}
        for name, expected in release.header.checksums.items():
            path = current(release.path, name) if name in (*TABLES, PAGE) else None
            if path and path.is_file() and checksum(path) != expected:
                self._found("checksum", name, f"The file differs from its checksum in {INFO}. Copy it again.")
            elif path and not path.is_file() and name == PAGE:
                self._found("missing", name, "The file is missing. Copy it again.")
        if (release.path / WORK / COMMITTED).exists():
            self._found("stray", f"{WORK}/{COMMITTED}", "A command was stopped before it had tidied up. Run it again.")
        sound = {name: self._check_table(name) for name in TABLES}
        if sound[MANIFEST]:
            self._check_files(workers)
        if all(sound.values()):
            self._note_shown(self._rejected())

    def _rejected(self) -> set[str]:
        try:
            return rejected_in(self.release)
        except HldataError as error:
            self._found("decision", DECISIONS, str(error))
            return set()

    def _note_shown(self, rejected: set[str]) -> None:
        if any(finding.problem == "outside" for finding in self.findings):
            return
        try:
            shown = shown_in(self.release, rejected)
        except HldataError as error:
            self._found("scenes", SCENES, str(error))
        else:
            self.shown = [replace(each, sketch=self._sketches.get(each.picture)) for each in shown]

    def _found(self, problem: str, culprit: str, message: str) -> None:
        self.findings.append(Finding(str(self.release.path), problem, culprit, message))

    def _check_table(self, name: str) -> bool:
        try:
            faults = dict.fromkeys(self._schema_faults(name))
        except HldataError as error:
            self._found("unreadable" if current(self.release.path, name).exists() else "missing", name, str(error))
            return False
        for fault in faults:
            self._found("schema", name, fault)
        return not faults

    def _schema_faults(self, name: str) -> Iterator[str]:
        import pyarrow as pa

        expected = list(zip(arrow_schema(TABLES[name]), describe()[name], strict=True))
        for batch in self.release.batches(name):
            for field, column in expected:
                values = batch[field.name]
                wider = pa.types.is_large_string(values.type) and field.type == pa.string()
                if values.type != field.type and not wider and values.null_count < len(values):
                    yield f"The column {field.name} is {values.type}; expected {field.type}."
                elif values.null_count and not field.nullable:
                    yield f"The column {field.name} has empty cells."
                elif "values" in column and (odd := set(values.to_pylist()) - {None, *column["values"]}):
                    yield f"The column {field.name} holds {min(odd)!r}; expected one of: {', '.join(column['values'])}."

    def _read_promises(self) -> list[_Promise]:
        """What the manifest says of each file."""
        columns = ["id", "width", "height", *ROLES, *(f"{role}_sha256" for role in ROLES)]
        promises, ids = dict[_Promise, None](), Counter[str]()
        for row in self.release.rows(MANIFEST, columns):
            ids[row["id"]] += 1
            if bool(row["target"]) != bool(row["mask"]):
                self._found("schema", row["id"], "The sample has only one of a target and a mask.")
            for role in filter(row.get, ROLES):
                shows = role == ("target" if row["target"] else "input")
                promise = _Promise(row[role], row[f"{role}_sha256"], (row["width"], row["height"]), shows)
                promises[promise] = None
        for sample_id in (sample_id for sample_id, count in ids.items() if count > 1):
            self._found("schema", sample_id, "Several samples have this id.")
        if ids.total() != (expected := self.release.header.samples):
            self._found("schema", MANIFEST, f"It has {ids.total()} rows, and {INFO} says {expected}.")
        return list(promises)

    def _check_files(self, workers: Workers) -> None:
        promises, root = self._read_promises(), self.release.path
        inspect = partial(_inspect, Release(root.absolute()))
        results = workers.map(inspect, promises, f"Checking {printable(root.resolve().name)}", batch=256)
        for promise, result in zip(promises, results, strict=True):
            if isinstance(result, tuple):
                self._found(result[0], promise.name, result[1])
            elif result is not None:
                self._sketches[root / promise.name] = result
        self.files = len(promises)
        expected = {INFO, PAGE, DECISIONS, SCENES, *TABLES, *(promise.name for promise in promises)}
        for name, entry in files_under(root):
            if name not in expected and entry.name.lower() not in OS_LITTER:
                self._found("stray", printable(name), "No row uses this file. Move it out of the release.")


def compare_checksums(release: Release, listing: Path) -> Iterator[Finding]:
    """Whether the manifest has exactly the images in a listing such as `sha256sum` writes."""
    lines = [line.split(maxsplit=1) for line in listing.read_text("utf-8-sig", "replace").splitlines() if line.strip()]
    if not lines or any(len(line) != 2 or len(line[0]) != 64 for line in lines):
        raise HldataError(f"{listing} is no list of checksums. Each line needs a SHA-256, a space and a path.")
    listed = {name.strip().removeprefix("*").removeprefix("./"): digest.lower() for digest, name in lines}
    rows = release.rows(MANIFEST, [*ROLES, *(f"{role}_sha256" for role in ROLES)])
    own = {row[role]: row[f"{role}_sha256"] for row in rows for role in ROLES if row[role]}
    for name in sorted({name for name, _ in listed.items() ^ own.items()}):
        message = f"It is not as in {listing}." if name in own else f"It is in {listing}, but not in the release."
        yield Finding(str(release.path), "unlisted", name, message)
