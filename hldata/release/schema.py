"""The format's one definition. The Arrow schemas and the copy in `manifests/` both come from these classes."""

import json
from dataclasses import dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias, get_args, get_origin, get_type_hints

from hldata.outputs import RELEASE_FORMAT
from hldata.settings import Severity

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT_VERSION = 1
MANIFEST, LEDGER, PAGE = "manifest.parquet", "files.parquet", "report.html"

Split: TypeAlias = Literal["train", "val", "test"]
Kind: TypeAlias = Literal["highlight", "blur", "highlight_blur"]
ReferenceKind: TypeAlias = Literal["captured", "fused", "source"]
Setup: TypeAlias = Literal["tripod", "folder", "hand_held"]
Status: TypeAlias = Literal["reference", "input", "rejected", "duplicate", "skipped"]

SPLITS: tuple[Split, ...] = get_args(Split)
GLARE_GRADES: dict[Severity, float] = {"glint": 0.02, "mild": 0.08, "moderate": 0.25, "severe": 1.0}
"""The largest share of the frame that each grade's glare covers."""
BLUR_GRADES: dict[Severity, float] = {"mild": 2.5, "moderate": 4.5, "severe": float("inf")}
"""The largest blur radius of each grade, in pixels."""


@dataclass(frozen=True)
class _Row:
    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        return cls(**{field.name: stored[field.name] for field in fields(cls)})


@dataclass(frozen=True)
class Word:
    text: Annotated[str, "As printed."]
    box: Annotated[list[float], "Left, top, right and bottom, in pixels of the released image."]


@dataclass(frozen=True, kw_only=True)
class Sample(_Row):
    """A row of `manifest.parquet`: one input image."""

    id: Annotated[str, "Stable across reruns."]
    scene_id: Annotated[str, "One set-up of a subject. Its images are aligned with each other."]
    subject_id: Annotated[str, "The physical card or page."]
    split_group: Annotated[
        str | None, "Subjects that may be one, such as the frames of a clip, share this and their split."
    ] = None
    split: Annotated[Split, "The same for all of a subject's samples."]
    kind: Annotated[Kind | None, "Null for an unlabelled shot where nothing can be told."]
    input: Annotated[str, "Path relative to the release."]
    target: Annotated[str | None, "Null when unlabelled."] = None
    mask: Annotated[str | None, "Above 127 is glare. Null when unlabelled."] = None
    reference_kind: Annotated[ReferenceKind | None, "Where the target comes from."] = None
    source: Annotated[str, "The dataset's name."]
    source_file: Annotated[str | None, "POSIX path relative to the folder given. Null for a drawn surface."]
    variant: Annotated[int, "Numbers a scene's synthetic copies."] = 0
    width: Annotated[int, "In pixels."]
    height: Annotated[int, "In pixels."]
    input_sha256: Annotated[str, "Of the file."]
    target_sha256: Annotated[str | None, "Of the file."] = None
    mask_sha256: Annotated[str | None, "Of the file."] = None
    glare_area: Annotated[float | None, "Share of the frame under glare."] = None
    clipped_share: Annotated[float | None, "Share of the frame that is white in the input only."] = None
    blur_radius: Annotated[float | None, "Of the disc that blurs as much, in pixels: twice a Gaussian's sigma."] = None
    grade: Annotated[Severity | None, "The worse of the glare's and the blur's grades."] = None
    match: Annotated[float | None, "Correlation of detail with the reference after alignment, up to 1."] = None
    warp: Annotated[list[float] | None, "3x3, by rows: from a released pixel to one of the upright source."] = None
    tone: Annotated[str | None, "JSON: the fit that turned the scene's reference into this target."] = None
    parameters: Annotated[str | None, "JSON: all that was drawn at random for a synthetic sample."] = None
    words: Annotated[list[Word] | None, "The text, where it is known."] = None
    letter_height: Annotated[float | None, "From synth: of the target's median letter, in pixels."] = None
    print_under_glare: Annotated[float | None, "From synth: share of the letters' or words' boxes in the mask."] = None
    facts: Annotated[str | None, "JSON: the columns of scenes.csv in the release that the sample came from."] = None


@dataclass(frozen=True, kw_only=True)
class FileRecord(_Row):
    """A row of `files.parquet`: one file seen."""

    source_file: Annotated[str, "POSIX path relative to the folder given."]
    scene_id: Annotated[str | None, "Null for a file that is in no scene."] = None
    status: Annotated[Status, "What became of the file."]
    reason: Annotated[str | None, "A code for why it was not used, or not paired."] = None
    message: Annotated[str | None, "A sentence to act on."] = None
    photo_id: Annotated[str | None, "Shared by the files that hold one photo, and the id of its sample."] = None
    subject_id: Annotated[str | None, "Of its scene."] = None
    source: Annotated[str | None, "The name of the folder in which the photo was first given."] = None
    first_name: Annotated[str | None, "The photo's `source_file` when it was first ingested."] = None
    checksums: Annotated[list[str] | None, "SHA-256 of each file that has held the photo; first the one in use."] = None
    fingerprint: Annotated[str | None, "A perceptual hash, by which the picture is known again."] = None
    split_group: Annotated[str | None, "Of a photo's subject."] = None
    split: Annotated[Split | None, "Of a photo's subject."] = None
    setup: Annotated[Setup | None, "What makes its scene one: the frame, the folder, or the subject alone."] = None
    decided: Annotated[str | None, "The words of decisions.csv that have been applied to it."] = None
    measurements: Annotated[str | None, "JSON: the numbers on which its verdict rests."] = None
    region: Annotated[list[float] | None, "Left, top, right and bottom of what it is rejected for, in its pixels."] = (
        None
    )


TABLES: dict[str, type] = {MANIFEST: Sample, LEDGER: FileRecord}
OPTIONAL_COLUMNS = {
    MANIFEST: ("split_group", "letter_height", "print_under_glare", "facts"),
    LEDGER: (
        "photo_id",
        "subject_id",
        "source",
        "first_name",
        "checksums",
        "fingerprint",
        "split_group",
        "split",
        "setup",
        "decided",
        "measurements",
        "region",
    ),
}
"""A table of hldata 0.2 lacks these. They are read as null."""


def kind_of(*, glare: bool, blur: bool) -> Kind | None:
    if glare:
        return "highlight_blur" if blur else "highlight"
    return "blur" if blur else None


def grade_of(glare_area: float, blur_radius: float) -> Severity:
    grades = [next(grade for grade, most in GLARE_GRADES.items() if glare_area <= most)]
    if blur_radius:
        grades.append(next(grade for grade, most in BLUR_GRADES.items() if blur_radius <= most))
    return max(grades, key=list(GLARE_GRADES).index)


def _columns(row: Any) -> list[tuple[str, Any, bool, str]]:
    """Each field's name, type, whether it may be null, and meaning."""
    columns = []
    for field in fields(row):
        hint, meaning = get_args(get_type_hints(row, include_extras=True)[field.name])
        nullable = type(None) in get_args(hint)
        columns.append((field.name, get_args(hint)[0] if nullable else hint, nullable, meaning))
    return columns


def _arrow_type(hint: Any) -> "pa.DataType":
    import pyarrow as pa

    if get_origin(hint) is list:
        return pa.list_(pa.field("element", _arrow_type(get_args(hint)[0])))
    if is_dataclass(hint):
        return pa.struct(list(arrow_schema(hint)))
    return {int: pa.int32(), float: pa.float64()}.get(hint, pa.string())


def arrow_schema(row: Any) -> "pa.Schema":
    import pyarrow as pa

    return pa.schema(pa.field(name, _arrow_type(hint), nullable) for name, hint, nullable, _ in _columns(row))


def describe() -> dict[str, Any]:
    """The schema as plain data, as `manifests/` keeps it."""

    def table(row: type) -> list[dict[str, Any]]:
        return [
            {"name": name, "type": str(_arrow_type(hint)), "nullable": nullable, "meaning": meaning}
            | ({"values": list(get_args(hint))} if get_origin(hint) is Literal else {})
            for name, hint, nullable, meaning in _columns(row)
        ]

    tables = {name: table(row) for name, row in TABLES.items()}
    return {"format": RELEASE_FORMAT, "format_version": FORMAT_VERSION} | tables


if __name__ == "__main__":
    print(json.dumps(describe(), indent=2))
