"""Word recall, read with RapidOCR."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from importlib.util import find_spec

import cv2

from hldata.errors import needs_extra
from hldata.imaging import Pixels

# Chinese and Japanese set no spaces, so each of their characters is a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")


def words_of(texts: Iterable[str]) -> Counter[str]:
    """Runs of letters and digits, without case."""
    return Counter(word for text in texts for word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def recall(read: Counter[str], truth: Counter[str]) -> float:
    return (read & truth).total() / truth.total() if truth else float("nan")


class Reader:
    def __init__(self) -> None:
        with needs_extra("ocr"):
            import onnxruntime  # noqa: F401
            from rapidocr import RapidOCR
        # Releases are small and upright: enlarging them and testing for turned lines would only cost time.
        self._engine = RapidOCR(
            params={"Global.log_level": "error", "Global.use_cls": False, "Det.limit_side_len": 352}
        )

    def __call__(self, image: Pixels) -> Counter[str]:
        return words_of(getattr(self._engine(cv2.cvtColor(image, cv2.COLOR_RGB2BGR)), "txts", None) or ())


def choose_reader(setting: str) -> Reader | None:
    installed = find_spec("rapidocr") and find_spec("onnxruntime")
    return Reader() if setting == "on" or (setting == "auto" and installed) else None
