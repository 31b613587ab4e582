"""What a file's name says: that it is an edited copy, or a reference."""

import re
from pathlib import PurePosixPath

_REFERENCE_WORDS = frozenset({"gt", "clean", "ref"})
_EDIT_MARK = re.compile(r"(?<=^img_)e(?=\d{4}$)|~\d+$|[-_ ](edit|edited|effects|enhanced(-nr|-sr)?)(-\d+)?$")
"""What iPhones, Google Photos and Lightroom add to an edited copy's name. `(1)` also marks a burst's shots."""


def stem_of(name: str) -> str:
    """A file's name with its folders, in lower case and without its extension."""
    return str(PurePosixPath(name.lower()).with_suffix(""))


def unedited_stem(name: str) -> str | None:
    """The `stem_of` the original, if `name` is that of an edited copy."""
    path = PurePosixPath(stem_of(name))
    plain, marks = _EDIT_MARK.subn("", path.name)
    return str(path.parent / plain) if marks else None


def is_named_reference(name: str) -> bool:
    return not _REFERENCE_WORDS.isdisjoint(re.findall(r"[^\W\d_]+", PurePosixPath(name).stem.lower()))


def is_filed_as_reference(name: str) -> bool:
    return re.sub(r"[\W_]", "", PurePosixPath(name).parent.name.lower()) in {*_REFERENCE_WORDS, "groundtruth"}
