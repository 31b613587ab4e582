"""Cheap guesses at which of many pictures are kin, so that only a few pairs need a close look."""

from collections import Counter
from collections.abc import Iterator

import cv2
import numpy as np

from hldata.imaging import Array, size_of
from hldata.imaging.align import centre_weights
from hldata.imaging.view import View

_LEAST_LIKENESS = 0.2
_BLOCK = 512
_WORDS_KEPT = 200
_NEIGHBOURS = 9
_LEAST_VOTES = 1.0


def _vectors(sketches: Array, turns: int) -> Array:
    weighted = np.rot90(sketches, turns, axes=(2, 3)) * (0.1 + centre_weights(size_of(sketches[0, 0]))).astype(
        np.float32
    )
    flat = weighted.reshape(len(sketches), -1)
    return flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-6)


def alike_in_place(sketches: Array, each: int) -> Iterator[tuple[int, int]]:
    """For every sketch, the `each` others that show most nearly the same in the same place, either way up."""
    upright = _vectors(sketches, 0)
    for start in range(0, len(sketches), _BLOCK):
        block = sketches[start : start + _BLOCK]
        likeness = np.max([_vectors(block, turns) @ upright.T for turns in range(4)], axis=0)
        likeness[np.arange(len(block)), start + np.arange(len(block))] = -1
        for row, values in enumerate(likeness):
            alike = np.flatnonzero(values > _LEAST_LIKENESS)
            yield from ((start + row, int(other)) for other in alike[np.argsort(-values[alike], kind="stable")[:each]])


def central_words(view: View) -> Array:
    """The SIFT descriptors nearest the middle, where the subject is."""
    points, words = view.features
    distance = np.abs(points / view.size - 0.5).max(axis=1, initial=0)
    return words[np.argsort(distance, kind="stable")[:_WORDS_KEPT]].astype(np.uint8)


def alike_anywhere(words: list[Array], each: int) -> Iterator[tuple[int, int]]:
    """For every picture, the `each` others that share the most features with it, wherever they lie.

    A feature votes by how much nearer its match is than the run of pictures, so a desk or a template that many
    share has no say.
    """
    owners = np.repeat(np.arange(len(words)), [len(each_words) for each_words in words])
    if len(owners) < _NEIGHBOURS:
        return
    cv2.setRNGSeed(0)
    stacked = np.concatenate(words).astype(np.float32)
    index = cv2.flann.Index(stacked, {"algorithm": 1, "trees": 4})
    for number, own in enumerate(words):
        if len(own):
            found, distances = index.knnSearch(own.astype(np.float32), _NEIGHBOURS, params={"checks": 64})
            weights = np.maximum(0.5 - distances / (distances[:, -1:] + 1), 0) * (owners[found] != number)
            votes = Counter[int]()
            for other, weight in zip(owners[found][weights > 0], weights[weights > 0], strict=True):
                votes[int(other)] += weight
            yield from ((number, other) for other, total in votes.most_common(each) if total > _LEAST_VOTES)
