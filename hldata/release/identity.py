"""Ids, random streams and splits that depend on an item alone, never on order or on the other items."""

import hashlib

import numpy as np

from hldata.release.schema import Split


def stable_id(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="backslashreplace")).hexdigest()[:16]


def item_rng(seed: int, *item: object) -> np.random.Generator:
    return np.random.default_rng(int(stable_id(seed, *item), 16))


def split_of(subject_id: str, shares: list[float], seed: int) -> Split:
    """Draw a subject's split, given the shares of train, val and test."""
    train, val, test = shares
    position = int(stable_id("split", seed, subject_id), 16) / 16**16 * (train + val + test)
    return "train" if position < train else "val" if position < train + val else "test"
