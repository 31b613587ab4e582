"""The fonts and words that surfaces are drawn with."""

from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import ImageFont

from hldata.errors import HldataError
from hldata.sources.walk import walk

# DejaVu and STIX, both under open licences, as matplotlib ships them.
_FAMILIES = {
    "sans": ("DejaVuSans", "DejaVuSans-Oblique"),
    "bold": ("DejaVuSans-Bold", "DejaVuSans-BoldOblique", "DejaVuSerif-Bold", "STIXGeneralBol", "STIXGeneralBolIta"),
    "serif": ("DejaVuSerif", "DejaVuSerif-Italic", "STIXGeneral", "STIXGeneralItalic"),
    "mono": ("DejaVuSansMono", "DejaVuSansMono-Bold"),
}
_FONT_SUFFIXES = (".ttf", ".otf", ".ttc")
_WORDS = """
    access adult after amber annual apple area autumn bakery basket before berry bicycle book branch bread bridge
    butter card care carrot centre change cheese city class clean coffee cold corner cotton daily dance door dry early
    east entry evening event every exit family farm festival field floor forest free fresh friday garden gate gold
    green group guest hall harbour honey hour island juice keep large lemon level library light line local lunch
    market meadow member milk monday month morning museum music night north notice number ocean office olive only open
    orange paper park pass pepper place platform please price quiet return rice river road room salt season service
    silver small soap soup south spring square station store street sugar summer sunday table ticket today tomato
    tower travel valid valley visit walk water week welcome west wheat window winter year zone
"""
_ONSETS, _VOWELS, _CODAS = "bcdfghjklmnprstvwz", "aeiouaeo", ("", "", "n", "r", "l", "s", "th", "x", "m")


@lru_cache(maxsize=256)
def load_font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


@cache
def _built_in(family: str) -> list[Path]:
    spec = find_spec("matplotlib")
    folder = Path(str(spec and spec.origin)).parent / "mpl-data" / "fonts" / "ttf"
    return [folder / f"{name}.ttf" for name in _FAMILIES[family]]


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

    def family(self, rng: np.random.Generator, *names: str) -> Path:
        own = self.fonts and rng.random() < 0.5
        choices = self.fonts if own else _built_in(names[rng.integers(len(names))])
        return choices[rng.integers(len(choices))]

    def able(self, font: Path, text: str) -> Path | None:
        """`font`, or else one that has all of `text`'s characters."""
        if not self.fonts and text.isascii():
            return font
        choices = (font, *self.fonts, *_built_in("sans"))
        return next((each for each in choices if _characters(each).issuperset(text)), None)

    def word(self, rng: np.random.Generator) -> str:
        words = self.words or _common_words()
        return words[rng.integers(len(words))]

    def name(self, rng: np.random.Generator) -> str:
        """A name that belongs to nobody."""
        if self.words:
            return self.word(rng)
        syllables = [rng.choice(list(_ONSETS)) + rng.choice(list(_VOWELS)) for _ in range(rng.integers(2, 4))]
        return ("".join(syllables) + rng.choice(_CODAS)).capitalize()


@cache
def _common_words() -> tuple[str, ...]:
    return tuple(_WORDS.split())


@lru_cache(maxsize=2)
def load_lettering(fonts: Path | None, words: Path | None, edition: str = "") -> Lettering:
    """`edition` changes with the files, for a cluster's workers outlive a command."""
    _characters.cache_clear()
    load_font.cache_clear()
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
