"""Names are for people. This finds what a typed name means."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from hldata.release.schema import FileRecord


def loosely(name: str) -> str:
    """Without what a user's system may change: letter case, the form of accents, and the separator of folders."""
    return unicodedata.normalize("NFC", name).casefold().strip().replace("\\", "/").removeprefix("./")


def spellings(name: str) -> list[str]:
    """A path, and each of its endings down to the bare name."""
    parts = loosely(name).split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def without_card(name: str) -> str:
    """The name under which a file was given, if an earlier card had taken that."""
    return re.sub(r"^card-\d+/", "", name)


def names_of(file: FileRecord) -> Iterator[str]:
    """A file's name in the release, and that name under the folder in which it was given."""
    yield file.source_file
    if file.source:
        yield f"{file.source}/{without_card(file.source_file)}"


class Names:
    """Built from names, each with the id of the thing that it names."""

    def __init__(self, named: Iterable[tuple[str, str]]) -> None:
        self._by_spelling: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for name, thing in named:
            for spelling in spellings(name):
                self._by_spelling[spelling].append((name, thing))

    def fitting(self, typed: str) -> dict[str, str]:
        """By id, the name of each thing that `typed` may mean. Letter case counts only where it tells them apart."""
        for text in (typed.removeprefix("'"), typed):  # A spreadsheet keeps a cell as text by a leading apostrophe.
            if fits := self._by_spelling.get(loosely(text)):
                has_same_case = [(name, thing) for name, thing in fits if name.endswith(text)]
                return {thing: name for name, thing in reversed(has_same_case or fits)}
        return {}

    def suggestion(self, typed: str) -> str:
        nearest = difflib.get_close_matches(loosely(typed), self._by_spelling, 1)
        return f" Did you mean {self._by_spelling[nearest[0]][0][0]!r}?" if nearest else ""
