"""An export's metadata in MLCommons Croissant 1.0."""

import datetime
from typing import Any

import pyarrow as pa

from hldata.publish.card import CARD, meanings
from hldata.publish.contents import Contents
from hldata.publish.formats import SAMPLES, row_schema
from hldata.publish.hub import licence_url
from hldata.release.images import ROLES

CROISSANT = "croissant.json"

_TERMS = (
    *("citeAs", "column", "equivalentProperty", "extract", "field", "fileObject", "fileProperty", "fileSet", "format"),
    *("includes", "isLiveDataset", "jsonPath", "key", "md5", "parentField", "path", "recordSet", "references"),
    *("regex", "repeated", "replace", "samplingRate", "separator", "source", "subField", "transform"),
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")},
    **{term: f"cr:{term}" for term in _TERMS},
}
_TYPES = {pa.string(): "sc:Text", pa.int32(): "sc:Integer", pa.float64(): "sc:Float"}
_PARQUET = "application/x-parquet"


def _file(name: str, checksum: str, kind: str) -> dict[str, Any]:
    described = {"name": name, "contentUrl": name, "encodingFormat": kind, "sha256": checksum}
    return {"@type": "cr:FileObject", "@id": name} | described


def _files(name: str, pattern: str, kind: str) -> dict[str, Any]:
    return {"@type": "cr:FileSet", "@id": name, "name": name, "includes": pattern, "encodingFormat": kind}


def _field(name: str, meaning: str, kind: str, origin: dict[str, Any]) -> dict[str, Any]:
    source = origin | {"extract": {"column": name}}
    return {"@type": "cr:Field", "@id": f"samples/{name}", "description": meaning, "dataType": kind, "source": source}


def _about(contents: Contents) -> dict[str, Any]:
    """The spec requires those of the first group. What the authors have not stated is marked as that."""
    about, unstated = contents.about, "Not stated"
    creators = [{"@type": "sc:Person", "name": name} for name in about.authors]
    required = {
        "name": contents.name,
        "description": " ".join(filter(None, (about.description, contents.description))),
        "license": licence_url(contents.licence) or contents.licence or unstated,
        "url": about.url or CARD,
        "creator": creators or [{"@type": "sc:Organization", "name": unstated}],
        "datePublished": (about.date or datetime.date.today()).isoformat(),
    }
    optional = {
        "version": about.version,
        "citeAs": about.citation,
        "rai:dataUseCases": about.intended_use,
        "rai:personalSensitiveInformation": about.consent,
    }
    return required | {key: value for key, value in optional.items() if value}


def croissant(contents: Contents, checksums: dict[str, str]) -> dict[str, Any]:
    """`checksums` are those of the export's data files."""
    if contents.format == "hf":
        origin: dict[str, Any] = {"fileSet": {"@id": "shards"}}
        files = [_files("shards", "data/*.parquet", _PARQUET)]
        png = origin | {"transform": {"jsonPath": "bytes"}}
        fields = [_field(role, f"The {role}, as PNG.", "sc:ImageObject", png) for role in ROLES]
    else:
        origin, fields = {"fileObject": {"@id": SAMPLES}}, []
        files = [_file(SAMPLES, checksums[SAMPLES], _PARQUET)]
        files += [
            _file(name, digest, "application/x-tar") for name, digest in checksums.items() if name.endswith(".tar")
        ]
        if contents.format == "folders":
            files += [_files(f"{role}-images", f"*/{role}/*.png", "image/png") for role in ROLES]
    said = meanings(contents)
    fields += [
        _field(each.name, said[each.name], _TYPES[each.type], origin)
        for each in row_schema(contents.own_columns)
        if each.type in _TYPES
    ]
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        **_about(contents),
        "distribution": files,
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": "samples",
                "name": "samples",
                "key": {"@id": "samples/id"},
                "field": fields,
            }
        ],
    }
