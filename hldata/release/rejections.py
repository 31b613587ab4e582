"""What a review has rejected since a release was written. Nothing that is made from the release may hold it."""

import re

from hldata.release.decisions import Names, Sheet
from hldata.release.reader import Release
from hldata.release.schema import LEDGER, MANIFEST, FileRecord

_ORIGINAL = re.compile(r"The (?:same bytes as|raw file of) (.*)\.", re.DOTALL)


def original_of(file: FileRecord) -> str:
    """The name of the file that a duplicate repeats; any other's own."""
    return copied[1] if (copied := _ORIGINAL.fullmatch(file.message or "")) else file.source_file


def rejected_samples(release: Release) -> set[str]:
    """The ids of samples that are rejected, themselves, as a duplicate, or by their reference."""
    sheet = Sheet(release.path)
    rejections = [row for row in sheet.rows() if row.verdict == "reject"]
    if not rejections:
        return set()
    rows, files = list(release.rows(MANIFEST, ["id", "scene_id", "source_file"])), list(release.rows(LEDGER))
    if release.maker != "ingest":
        return {row["id"] for row in rows} & {row.sample_id for row in rejections}
    originals = {file["source_file"]: original_of(FileRecord.of(file)) for file in files}
    names, struck = Names(originals), set()
    for rejection in rejections:
        try:
            struck.add(originals[names.find(rejection.file)])
        except ValueError as error:
            raise sheet.error(rejection.line, error) from None
    scenes = {file["scene_id"] for file in files if file["status"] == "reference" and file["source_file"] in struck}
    return {row["id"] for row in rows if row["source_file"] in struck or row["scene_id"] in scenes}
