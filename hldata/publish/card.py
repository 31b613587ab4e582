"""An export's dataset card."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator

from hldata.pages import render_text
from hldata.publish import history
from hldata.publish.contents import Contents
from hldata.publish.formats import COLUMNS
from hldata.publish.hub import hub_header
from hldata.release.info import Origin
from hldata.release.scene_sheet import PERSONAL_DATA, TRANSCRIPT
from hldata.release.schema import MANIFEST, describe
from hldata.settings import FilterSettings

CARD, EXAMPLES = "README.md", "examples.jpg"
_MEANINGS = {
    TRANSCRIPT: "The subject's text, as the authors give it.",
    PERSONAL_DATA: "`cleared` where the authors have cleared the subject's text for publication.",
}


def meanings(contents: Contents) -> dict[str, str]:
    ours = {column["name"]: column["meaning"] for column in describe()[MANIFEST] if column["name"] in COLUMNS}
    return ours | {name: _MEANINGS.get(name, "Given by the authors.") for name in contents.own_columns}


def _protocol(maker: Origin) -> Iterator[str]:
    if maker.command == "ingest":
        yield (
            "Each scene was photographed several times. Every input is a real photograph, aligned to the scene's "
            "reference. Its target is that reference under the input's exposure, white balance and shading. Masks "
            "and kinds were computed by comparing the two."
        )
        return
    if maker.source is None or maker.source.layout == "clean":
        pictures = "clean images" if maker.source else "drawn surfaces, with invented names and numbers"
        yield f"Glare was rendered onto {pictures}, as a glossy coat under lamps. The mask is where it shows."
    elif maker.options.get("repair"):
        yield "The glare is the source's own. Its pairs were aligned and tone-matched."
    else:
        yield (
            "The glare is the source's own. Its pairs were taken as they are, so any misalignment or difference "
            "of tone in them remains."
        )
    camera = "a camera model, with defocus, motion or shake, sensor noise and JPEG"
    yield f"Blur was added by {'a plain Gaussian' if maker.options.get('blur') == 'gaussian' else camera}."


def _protocols(contents: Contents) -> dict[str, list[str]]:
    """Each text, with the releases that it describes."""
    protocols = defaultdict[str, list[str]](list)
    for maker in contents.makers:
        protocols[" ".join(_protocol(maker))].append(maker.name)
    return {text: list(dict.fromkeys(names)) for text, names in protocols.items()}


def _seal(text: bytes) -> str:
    return f"<!-- As hldata wrote it: {hashlib.sha256(text).hexdigest()[:16]} -->"


def is_as_written(card: bytes) -> bool:
    text, _, last = card.rstrip().rpartition(b"\n")
    return last == _seal(text).encode()


def dataset_card(contents: Contents) -> str:
    citation = contents.about.citation
    text = render_text(
        "card.md",
        header={key: json.dumps(value, ensure_ascii=False) for key, value in hub_header(contents).items()},  # As YAML.
        contents=contents,
        meanings=meanings(contents),
        protocols=_protocols(contents),
        commands=history.commands(contents.origins, {source.name for source in contents.sources}),
        filter=" ".join(history.flags({"where": contents.where}, FilterSettings)),
        fence="`" * max([3, *(len(run) + 1 for run in re.findall("`+", citation))]),
    )
    return f"{text}\n{_seal(text.encode())}"
