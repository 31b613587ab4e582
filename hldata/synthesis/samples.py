"""Degrade one fitted scene into the paper's three kinds of pair, and write them."""

from dataclasses import replace
from typing import Any

import numpy as np

from hldata.imaging import Pixels
from hldata.release.identity import item_rng, stable_id
from hldata.release.images import ImageStore, clipped_share, share
from hldata.release.schema import Kind, Sample, grade_of, kind_of
from hldata.settings import SynthSettings
from hldata.synthesis.degrade import KINDS, Degradation, Degrader
from hldata.synthesis.pairs import Fitted
from hldata.synthesis.surfaces.stage import Surface
from hldata.synthesis.tolerance import erases


class SampleWriter:
    """`columns` are those that all of the scene's samples share. A `drawn` surface knows its print and gloss."""

    def __init__(
        self,
        settings: SynthSettings,
        images: ImageStore,
        fitted: Fitted,
        columns: dict[str, Any],
        drawn: Surface | None = None,
    ) -> None:
        self.settings, self.images, self.fitted, self.scene_id = settings, images, fitted, columns["scene_id"]
        self.degrader = Degrader(settings, fitted.target, drawn)
        printed = self.degrader.print
        self.erased: set[str] = set()
        """The samples whose blur leaves nothing of the words."""
        self.has_added_blur = False
        self.target = fitted.window.pad(fitted.target)
        self.columns = columns | images.put("target", self.scene_id, self.target)
        self.columns["letter_height"] = printed.letter_height
        no_glare = {"glare_area": 0.0, "print_under_glare": 0.0 if len(printed.boxes) else None}
        self.no_mask = images.put_empty_mask(fitted.window.size) | no_glare

    def _variants(self) -> enumerate[np.random.Generator]:
        return enumerate(item_rng(self.settings.seed, self.scene_id, n) for n in range(self.settings.variants))

    def _put_mask(self, mask: Pixels) -> dict[str, Any]:
        padded = self.fitted.window.pad(mask)
        shares = {"glare_area": share(padded), "print_under_glare": self.degrader.print.share_under(mask)}
        return self.images.put("mask", self.scene_id, padded) | shares

    def _sample(self, kind: Kind, variant: int, image: Pixels, mask: dict[str, Any], drawn: Degradation) -> Sample:
        """A degradation without a `base` of its own starts from the target, or if it does nothing, from itself."""
        image, is_sources_own = self.fitted.window.pad(image), drawn == Degradation()
        radius = drawn.blur.radius if drawn.blur else self.fitted.blur_radius
        stored = self.images.put("input", self.scene_id, image)
        base = drawn.base or (stored["input"] if is_sources_own else self.columns["target"])
        sample_id = stable_id(self.scene_id, kind, variant)
        self.has_added_blur |= drawn.blur is not None
        if drawn.blur and erases(drawn.blur.sigma, self.degrader.print):
            self.erased.add(sample_id)
        return Sample(
            id=sample_id,
            kind=kind,
            variant=variant,
            blur_radius=radius,
            clipped_share=clipped_share(image, self.target),
            grade=None if radius is None else grade_of(mask["glare_area"], radius),
            parameters=replace(drawn, base=base, content=self.fitted.window.content, follows_print=True).to_json(),
            **self.columns | mask | stored,
        )

    def rendered(self) -> list[Sample]:
        """For a clean image: each variant has a highlight of its own."""
        clean, samples = self.fitted.target, []
        for variant, rng in self._variants():
            glare = self.degrader.glare(rng)
            mask = self._put_mask(glare.mask)
            for kind in KINDS:
                own = None if kind == "blur" else glare
                drawn = self.degrader.degradation(rng, own, blurred=kind != "highlight")
                samples.append(
                    self._sample(kind, variant, drawn.apply(clean, own), mask if own else self.no_mask, drawn)
                )
        return samples

    def _blur(self, rng: np.random.Generator, kind: Kind, variant: int, sharp: Sample | None = None) -> Sample:
        """Blur the target, or else the source's own `sharp` highlight."""
        drawn = self.degrader.degradation(rng, None, blurred=True)
        if sharp is None or self.fitted.input is None:
            return self._sample(kind, variant, drawn.apply(self.fitted.target), self.no_mask, drawn)
        mask = {column: getattr(sharp, column) for column in self.no_mask}
        return self._sample(kind, variant, drawn.apply(self.fitted.input), mask, replace(drawn, base=sharp.input))

    def _sources_own(self) -> Sample | None:
        fitted = self.fitted
        if fitted.input is None or fitted.mask is None:
            return None
        kind = kind_of(glare=bool(fitted.mask.any()), blur=fitted.blur_radius != 0)
        mask = self.no_mask if kind == "blur" else self._put_mask(fitted.mask)
        return kind and self._sample(kind, 0, fitted.input, mask, Degradation())

    def blurred(self) -> list[Sample]:
        """For a pair: itself, as variant 0 of its kind, then each variant's blurs. Nothing is blurred twice."""
        own = self._sources_own()
        samples = [own] if own else []
        for variant, rng in self._variants():
            if variant or not (own and own.kind == "blur"):
                samples.append(self._blur(rng, "blur", variant))
            if own and own.kind == "highlight":
                samples.append(self._blur(rng, "highlight_blur", variant, own))
        return samples
