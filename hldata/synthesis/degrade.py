"""A degradation: everything drawn for one sample, from which its image follows exactly."""

import hashlib
import json
import secrets
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import cv2
import numpy as np
from pydantic import TypeAdapter

from hldata.errors import HldataError
from hldata.imaging import Light, Pixels, Size, size_of
from hldata.imaging.blur import convolve, gaussian_blur
from hldata.imaging.colour import brightest, grey, to_linear, to_srgb
from hldata.imaging.geometry import Window
from hldata.imaging.legibility import Print, find_print
from hldata.release.identity import item_rng
from hldata.release.images import share
from hldata.release.reader import Release
from hldata.release.schema import Kind, grade_of
from hldata.settings import DegradeSettings, Severity
from hldata.synthesis.camera import Blur, Sensor, draw_blur, draw_sensor, paper_light
from hldata.synthesis.gloss import Gloss, Highlight, draw_highlight, draw_severity
from hldata.synthesis.renderer import render_glare
from hldata.synthesis.surfaces.stage import Surface
from hldata.synthesis.tolerance import sigmas_for

KINDS: tuple[Kind, ...] = ("highlight", "blur", "highlight_blur")
_VISIBLE_LIGHT = 0.03  # Glare that counts even where the print is too white to show it.
_VISIBLE_LEVELS = 2
_ATTEMPTS = 12


@dataclass(frozen=True)
class Glare:
    """Rendered light, exactly zero outside `mask`. `lit` is the picture with it, before any camera."""

    highlight: Highlight
    light: Light
    mask: Pixels
    lit: Pixels


def render(highlight: Highlight, clean: Pixels) -> Glare:
    light = to_linear(clean)
    glare = render_glare(highlight, light)
    light += glare
    lit = to_srgb(light)
    lift = brightest(cv2.subtract(lit, clean))
    mask = ((lift >= _VISIBLE_LEVELS) | (cv2.extractChannel(glare, 1) >= _VISIBLE_LIGHT)).astype(np.uint8) * 255
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    return Glare(highlight, cv2.copyTo(glare, mask), mask, cv2.copyTo(lit, mask, clean.copy()))


def draw_glare(
    rng: np.random.Generator,
    clean: Pixels,
    severity: Severity | None = None,
    printed: Print | None = None,
    gloss: Gloss | None = None,
) -> Glare:
    """Render a random highlight, again if it does not show or has another `severity`. Its lamps aim at the print."""
    boxes = (printed or find_print(clean)).boxes
    words = (boxes[:, :2] + boxes[:, 2:]) / 2 / size_of(clean)
    aim, brightness = severity or draw_severity(rng), float(to_linear(clean[::8, ::8]).mean())
    for _ in range(_ATTEMPTS):
        glare = render(draw_highlight(rng, aim, gloss or Gloss(), words, brightness), clean)
        if (area := share(glare.mask)) and severity in (None, grade_of(area, 0)):
            break
    return glare


@dataclass(frozen=True)
class Degradation:
    """`base` is the released image that it starts from, and `content` that image's size without padding."""

    highlight: Highlight | None = None
    blur: Blur | None = None
    sensor: Sensor | None = None
    base: str | None = None
    content: Size | None = None
    follows_print: bool = False
    """False in the rows of hldata 0.2, which drew other pictures from the same seed."""

    def apply(self, image: Pixels, glare: Glare | None = None) -> Pixels:
        """`glare` saves rendering `highlight` again."""
        gaussian = self.blur is not None and self.blur.shape == "gaussian"
        has_camera = self.sensor or (self.blur and not gaussian)
        if self.highlight and not has_camera:
            image = (glare or render(self.highlight, image)).lit
        elif has_camera:
            sensor = self.sensor or Sensor()
            light = sensor.scene_light(image)
            if self.highlight:  # The curve is steeper in the shadows, so this keeps faint glare as it was rendered.
                light = cv2.scaleAdd((glare or render(self.highlight, image)).light, 1 / (1 + sensor.shoulder), light)
            if self.blur and not gaussian:
                light = convolve(light, self.blur.kernel())
            image = sensor.record(light)
        return gaussian_blur(image, self.blur.sigma) if self.blur and gaussian else image

    def to_json(self) -> str:
        return json.dumps(self, default=vars, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Degradation":
        return _parser().validate_python(json.loads(text))


@cache
def _parser() -> TypeAdapter[Degradation]:
    return TypeAdapter(Degradation)


@dataclass
class Degrader:
    """Draws the degradations of one clean picture. Its print is looked for when needed, unless it was `drawn`."""

    settings: DegradeSettings
    clean: Pixels
    drawn: Surface | None = None

    @cached_property
    def print(self) -> Print:
        return self.drawn.print if self.drawn else find_print(self.clean)

    @cached_property
    def _paper(self) -> float:
        return paper_light(to_linear(grey(self.clean)))

    def glare(self, rng: np.random.Generator) -> Glare:
        return draw_glare(rng, self.clean, self.settings.severity, self.print, self.drawn.gloss if self.drawn else None)

    def degradation(self, rng: np.random.Generator, glare: Glare | None, *, blurred: bool) -> Degradation:
        gaussian, blur = self.settings.blur_model() == "gaussian", None
        if blurred:
            size, is_drawn = size_of(self.clean), self.drawn is not None
            sigmas = self.settings.sigma_range or sigmas_for(self.print, size, is_drawn=is_drawn)
            blur = draw_blur(rng, sigmas, gaussian=gaussian)
        return Degradation(
            glare.highlight if glare else None, blur, None if gaussian else draw_sensor(rng, self._paper)
        )


def replay(release: Release, sample_id: str) -> Pixels:
    """Rebuild a synthetic sample's input from the parameters in its row."""
    rows = release.samples[release.samples["id"] == sample_id]
    if rows.empty or not isinstance(parameters := rows.iloc[0]["parameters"], str):
        raise HldataError(f"{release.path} has no synthetic sample '{sample_id}'. Take an id from its `samples`.")
    degradation = Degradation.from_json(parameters)
    if not release.locate(str(degradation.base)).exists():
        raise HldataError(f"'{sample_id}' was made from {degradation.base}, which {release.path} no longer holds.")
    base = release.image(str(degradation.base))
    size = (base.shape[1], base.shape[0])
    window = Window(np.eye(3), degradation.content or size, size)
    (left, top), (width, height) = window.margin, window.content
    return window.pad(degradation.apply(np.ascontiguousarray(base[top : top + height, left : left + width])))


class Degrade:
    """A random degradation as a plain callable on 8-bit RGB, for `albumentations.Lambda(image=...)` and the like.

    Takes `synth`'s `blur`, `sigma` and `severity`. With a `seed`, draws follow from it, the image and the number of
    calls so far; without one they differ in every call and process.
    """

    def __init__(self, kind: Kind = "highlight_blur", *, seed: int | None = None, **options: Any) -> None:
        if kind not in KINDS:
            raise HldataError(f"There is no kind '{kind}'. Choose from: {', '.join(KINDS)}.")
        self.kind, self.seed, self.calls = kind, seed, 0
        if foreign := options.keys() - DegradeSettings.model_fields.keys():
            raise HldataError(f"Degrade has no option '{min(foreign)}'. It takes blur, sigma, severity and seed.")
        self.settings = DegradeSettings.parse(options)
        if self.settings.sigma and "blur" not in kind:
            raise HldataError(f"sigma is for blur, and the kind '{kind}' has none. Leave it out.")
        if self.settings.severity and "highlight" not in kind:
            raise HldataError(f"severity is for glare, and the kind '{kind}' has none. Give sigma instead.")

    def __call__(self, image: Pixels, **_: object) -> Pixels:
        if image.dtype != np.uint8 or image.shape[2:] != (3,):
            raise HldataError(f"Expected uint8 RGB, height x width x 3; found {image.dtype} of shape {image.shape}.")
        image, self.calls = np.ascontiguousarray(image), self.calls + 1
        if self.seed is None:
            rng = np.random.default_rng(secrets.randbits(64))
        else:
            rng = item_rng(self.seed, hashlib.sha256(image.data).hexdigest(), self.calls)
        degrader = Degrader(self.settings, image)
        glare = degrader.glare(rng) if "highlight" in self.kind else None
        return degrader.degradation(rng, glare, blurred="blur" in self.kind).apply(image, glare)
