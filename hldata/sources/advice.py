"""What to tell a user whose folder fits no layout: what is in it, and a layout file to start from."""

import json
import re
from collections import Counter, defaultdict
from contextlib import suppress

from hldata.errors import UnusableImageError
from hldata.imaging.read import read_image
from hldata.sources.dataset import split_named
from hldata.sources.walk import File

_LISTED_FOLDERS = 6
_ROLE_PLACES = {
    "{role}/{{key}}": r"(?P<above>.*?)(?P<role>[^/]+)/(?P<key>[^/]+)",
    "{{key}}{role}": r"(?P<above>)(?P<key>.*\d)(?P<role>[_.-][a-z]+)",
}
"""Where a path may name its role, as a layout's pattern and as a regular expression: the folder, or the ending."""


def repeated_names(images: list[File]) -> dict[str, File]:
    """If most names repeat under two or three folders or endings, the pattern of each, with one key's files."""
    for template, expression in _ROLE_PLACES.items():
        groups: defaultdict[tuple[str, str], dict[str, File]] = defaultdict(dict)
        for file in images:
            match = re.fullmatch(expression, file.stem.lower())
            if match and not split_named(f"{match['role']}/"):
                groups[match["above"], match["key"]][template.format(role=match["role"])] = file
        repeated = sum(len(group) for group in groups.values() if len(group) > 1)
        patterns = {pattern for group in groups.values() for pattern in group}
        if len(patterns) in (2, 3) and repeated > len(images) / 2:
            return max(groups.values(), key=len)
    return {}


def _brightness(file: File) -> float:
    with suppress(UnusableImageError):
        return float(read_image(file.path).mean())
    return 0.0


def _starter(images: list[File]) -> str:
    """Glare adds light and a mask is mostly black, so the roles are guessed from the brightest down."""
    files = repeated_names(images)
    patterns = sorted(files, key=lambda pattern: ("mask" in pattern, -_brightness(files[pattern])))
    roles = zip(("input", "target", "mask"), patterns or ["shiny/{key}", "matt/{key}"], strict=False)
    return "\n".join(f"  {role} = {json.dumps(pattern, ensure_ascii=False)}" for role, pattern in roles)


def layout_advice(images: list[File]) -> str:
    folders = [file.name.rpartition("/")[0] or "." for file in images]
    counts, examples = Counter(folders), dict(zip(reversed(folders), reversed(images), strict=True))
    seen = [
        f"  {folder}/: {count} image{'s' * (count > 1)}, such as {examples[folder].name}"
        for folder, count in counts.most_common(_LISTED_FOLDERS)
    ]
    if len(counts) > _LISTED_FOLDERS:
        seen.append(f"  ... and {len(counts) - _LISTED_FOLDERS} more folders")
    request = "Save these lines as layout.toml, check them against your files, and give --layout layout.toml:"
    return "\n".join(("It holds:", *seen, request, _starter(images)))
