"""Degrade one fitted scene into the paper's three kinds of pair, and write them."""

from dataclasses import replace
from typing import Any

import numpy as np

from hldata.imaging import Pixels
from hldata.release.identity import item_rng, stable_id
from hldata.release.images import ImageStore, clipped_share, share
from hldata.release.schema import Kind, Sample, grade_of
from hldata.settings import SynthSettings
from hldata.synthesis.degrade import KINDS, Degradation, draw_degradation, draw_glare
from hldata.synthesis.pairs import Fitted


class SampleWriter:
    """`columns` are those that all of the scene's samples share."""

    def __init__(self, settings: SynthSettings, images: ImageStore, fitted: Fitted, columns: dict[str, Any]) -> None:
        self.settings, self.images, self.fitted, self.scene_id = settings, images, fitted, columns["scene_id"]
        self.target = fitted.window.pad(fitted.target)
        self.columns = columns | images.put("target", self.scene_id, self.target)
        self.no_mask = images.put_empty_mask(fitted.window.size) | {"glare_area": 0.0}

    def _variants(self) -> enumerate[np.random.Generator]:
        return enumerate(item_rng(self.settings.seed, self.scene_id, n) for n in range(self.settings.variants))

    def _put_mask(self, mask: Pixels) -> dict[str, Any]:
        padded = self.fitted.window.pad(mask)
        return self.images.put("mask", self.scene_id, padded) | {"glare_area": share(padded)}

    def _sample(self, kind: Kind, variant: int, image: Pixels, mask: dict[str, Any], drawn: Degradation) -> Sample:
        """A degradation without a `base` of its own starts from the target, or if it does nothing, from itself."""
        image, radius = self.fitted.window.pad(image), drawn.blur.radius if drawn.blur else 0.0
        stored = self.images.put("input", self.scene_id, image)
        base = drawn.base or (stored["input"] if drawn == Degradation() else self.columns["target"])
        return Sample(
            id=stable_id(self.scene_id, kind, variant),
            kind=kind,
            variant=variant,
            blur_radius=radius,
            clipped_share=clipped_share(image, self.target),
            grade=grade_of(mask["glare_area"], radius),
            parameters=replace(drawn, base=base, content=self.fitted.window.content).to_json(),
            **self.columns | mask | stored,
        )

    def rendered(self) -> list[Sample]:
        """For a clean image: each variant has a highlight of its own."""
        clean, samples = self.fitted.target, []
        for variant, rng in self._variants():
            glare = draw_glare(rng, clean, self.settings.severity)
            mask = self._put_mask(glare.mask)
            for kind in KINDS:
                own = None if kind == "blur" else glare
                drawn = draw_degradation(rng, self.settings, own, blurred=kind != "highlight")
                samples.append(
                    self._sample(kind, variant, drawn.apply(clean, own), mask if own else self.no_mask, drawn)
                )
        return samples

    def blurred(self) -> list[Sample]:
        """For a pair: its own highlight, once, then each variant's blurs."""
        fitted, samples = self.fitted, []
        bases: list[tuple[Kind, Pixels, dict[str, Any], str | None]] = [("blur", fitted.target, self.no_mask, None)]
        if fitted.input is not None and fitted.mask is not None:
            mask = self._put_mask(fitted.mask)
            samples.append(self._sample("highlight", 0, fitted.input, mask, Degradation()))
            bases.append(("highlight_blur", fitted.input, mask, samples[0].input))
        for variant, rng in self._variants():
            for kind, image, mask, base in bases:
                drawn = replace(draw_degradation(rng, self.settings, None, blurred=True), base=base)
                samples.append(self._sample(kind, variant, drawn.apply(image), mask, drawn))
        return samples
