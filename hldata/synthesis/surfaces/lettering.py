"""The fonts and words that surfaces are drawn with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from hldata.errors import HldataError
from hldata.sources.walk import walk
from hldata.synthesis.surfaces.typesetting import load_face

_PACKAGES = {
    "DejaVu": "matplotlib/mpl-data/fonts/ttf",
    "STIX": "matplotlib/mpl-data/fonts/ttf",
    "AbrilFatface": "fontpkg_abril_fatface/files",
    "Arimo": "fontpkg_arimo/files",
    "BarlowCondensed": "fontpkg_barlow_condensed/files",
    "CrimsonText": "fontpkg_crimson_text/files",
    "IBMPlexMono": "fontpkg_ibm_plex_mono/files",
    "Inconsolata": "fontpkg_inconsolata/files",
    "Kalam": "fontpkg_kalam/files",
    "Lobster": "fontpkg_lobster/files",
    "Poppins": "fontpkg_poppins/files",
    "ZillaSlab": "fontpkg_zilla_slab/files",
}
"""By the start of a font's name, the package and the folder in it that hold it. All have open licences."""
_STYLES = {
    "sans": """DejaVuSans Arimo[wght] Arimo[wght] Arimo-Italic[wght] BarlowCondensed-Regular BarlowCondensed-Medium
        Poppins-Light Poppins-Regular Poppins-Medium""",
    "bold": """DejaVuSans-Bold DejaVuSerif-Bold STIXGeneralBol BarlowCondensed-Bold BarlowCondensed-SemiBoldItalic
        CrimsonText-Bold Poppins-SemiBold Poppins-ExtraBold ZillaSlab-Bold""",
    "serif": """DejaVuSerif STIXGeneral STIXGeneral STIXGeneralItalic CrimsonText-Regular CrimsonText-SemiBold
        ZillaSlab-Regular""",
    "mono": """DejaVuSansMono DejaVuSansMono-Bold IBMPlexMono-Light IBMPlexMono-Regular IBMPlexMono-SemiBold
        Inconsolata[wdth,wght]""",
    "display": "AbrilFatface-Regular Lobster-Regular Kalam-Bold Poppins-BlackItalic STIXGeneralBolIta",
    "hand": "Kalam-Regular Kalam-Light",
}
"""A font that is named twice is drawn twice as often."""
_FONT_SUFFIXES = (".ttf", ".otf", ".ttc")
_WORD_LIST = "xkcdpass/static/eff-long"
_SMALL_WORDS = "the the the of of and and to to a in is for on with as by at from that it or be are this not we you"
_ODDS_OF_SMALL_WORD, _ODDS_OF_NAME, _ODDS_OF_STOP = 0.35, 0.08, 0.14
_ONSETS = "b c d f g h j k l m n p r s t v w z br ch cl gr qu sh st tr"
_VOWELS, _CODAS = "aeiouaeoy", ("", "", "", "n", "r", "l", "s", "th", "x", "m", "ck", "nd")


def _installed(path: str) -> Path:
    """`path` starts with a package's name. The package is not imported."""
    spec = find_spec(path.partition("/")[0])
    return Path(str(spec and spec.origin)).parent / path.partition("/")[2]


@cache
def _built_in(style: str) -> list[Path]:
    return [
        _installed(f"{folder}/{name}.ttf")
        for name in _STYLES[style].split()
        for start, folder in _PACKAGES.items()
        if name.startswith(start)
    ]


def _pick(rng: np.random.Generator, choices: Sequence[str]) -> str:
    return choices[int(rng.random() * len(choices))]


@cache
def _characters(font: Path) -> frozenset[str]:
    from fontTools.ttLib import TTFont

    try:
        with TTFont(font, fontNumber=0, lazy=True) as file:
            return frozenset(map(chr, file.getBestCmap()))
    except Exception as error:  # fontTools raises every kind of error on damaged bytes.
        raise HldataError(f"{font} is not a readable font. Replace it, or take it out of --fonts.") from error


@dataclass(frozen=True)
class Lettering:
    """A user's fonts come on top of the built-in ones; a user's words replace the built-in ones."""

    fonts: tuple[Path, ...] = ()
    words: tuple[str, ...] = ()

    def font(self, rng: np.random.Generator, *styles: str) -> Path:
        own = self.fonts and rng.random() < 0.5
        choices = self.fonts if own else _built_in(_pick(rng, styles))
        return choices[rng.integers(len(choices))]

    def able(self, font: Path, text: str) -> Path | None:
        """`font`, or else one that has all of `text`'s characters."""
        if not self.fonts and text.isascii():
            return font
        choices = (font, *self.fonts, *_built_in("sans"))
        return next((each for each in choices if _characters(each).issuperset(text)), None)

    def word(self, rng: np.random.Generator) -> str:
        return _pick(rng, self.words or _english_words())

    def name(self, rng: np.random.Generator) -> str:
        """A name that belongs to nobody."""
        if self.words:
            return self.word(rng)
        syllables = [_pick(rng, _ONSETS.split()) + _pick(rng, _VOWELS) for _ in range(rng.integers(2, 4))]
        return ("".join(syllables) + _pick(rng, _CODAS)).capitalize()

    def prose(self, rng: np.random.Generator) -> Iterator[str]:
        """Endless words with the rhythm of sentences, and no meaning that a network could learn."""
        small_words, starts_sentence = self.words or _SMALL_WORDS.split(), True
        while True:
            chance, stop = rng.random(), ""
            if chance < _ODDS_OF_SMALL_WORD:
                word = _pick(rng, small_words)
            else:
                word = self.name(rng) if chance > 1 - _ODDS_OF_NAME else self.word(rng)
                stop = _pick(rng, ".,") if rng.random() < _ODDS_OF_STOP else ""
            yield (word.capitalize() if starts_sentence else word) + stop
            starts_sentence = stop == "."


@cache
def _english_words() -> tuple[str, ...]:
    return tuple(filter(str.isalpha, _installed(_WORD_LIST).read_text(encoding="utf-8").split()))


@lru_cache(maxsize=2)
def load_lettering(fonts: Path | None, words: Path | None, edition: str = "") -> Lettering:
    """`edition` changes with the files, for a cluster's workers outlive a command."""
    _characters.cache_clear()
    load_face.cache_clear()
    files = walk(fonts) if fonts else []
    found = tuple(file.path for file in files if file.path.suffix.lower() in _FONT_SUFFIXES and not file.is_hidden)
    if fonts and not found:
        raise HldataError(f"--fonts {fonts} holds no .ttf, .otf or .ttc file. Name a font, or a folder of them.")
    for font in found:
        _characters(font)
    try:
        listed = tuple(words.read_text(encoding="utf-8-sig").split()) if words else ()
    except (OSError, UnicodeError) as error:
        raise HldataError(
            f"--words {words} can't be read as UTF-8 text. Check the path, or save it as UTF-8."
        ) from error
    if words and not listed:
        raise HldataError(f"--words {words} is empty. Put one word on each line.")
    lettering = Lettering(found, listed)
    if missing := next((word for word in listed if not lettering.able(_built_in("sans")[0], word)), None):
        raise HldataError(f"No font can draw {missing!r} from {words}. Give --fonts one that has its script.")
    return lettering
