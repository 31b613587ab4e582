"""Put a source's scenes into splits, so that nothing leaks between them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from hldata.parallel import Workers
from hldata.release.identity import split_of
from hldata.release.leaks import Shown, find_links
from hldata.release.schema import Split
from hldata.settings import SynthSettings
from hldata.sources.dataset import Item
from hldata.synthesis.groups import Pictured, split_groups
from hldata.synthesis.scene import Made, ledger_rows

_HELD_OUT_FIRST = {"test": 0, "val": 1, "train": 2, None: 3}


@dataclass(frozen=True, order=True)
class _Claim:
    """Of two that must share a split, the lower has its way: the source's own, held out, and then a released one."""

    pinned: int
    is_new: bool
    subject: str
    split: Split


def _claim(item: Item, subject: str, settings: SynthSettings, released: Split | None, carve_val: bool) -> _Claim:
    train, val, _ = settings.shares
    if item.split is None:
        split = released or split_of(subject, settings.shares, settings.seed)
    elif item.split == "train" and carve_val and val:
        split = released if released in ("train", "val") else split_of(subject, [train, val, 0], settings.seed)
    else:
        split = item.split
    return _Claim(_HELD_OUT_FIRST[item.split], split != released, subject, split)


def _groups(items: list[Item], made: list[Made], workers: Workers) -> dict[str, str]:
    """A release that is the source has settled its own splits."""
    pictured = [
        Pictured(item, scene.samples[0].subject_id, scene.glimpse)
        for item, scene in zip(items, made, strict=True)
        if scene.samples and scene.glimpse is not None and not item.sample_id
    ]
    return split_groups(pictured, workers)


def placed(
    items: list[Item],
    made: list[Made],
    settings: SynthSettings,
    released: Mapping[str, Split],
    root: Path,
    workers: Workers,
    *,
    carve_val: bool,
) -> list[Made]:
    """The scenes with their splits. `released` has those that subjects keep.

    Near-copies and the frames of a clip share a split. Where the source itself has them in two, those that are less
    held out are left out.
    """
    samples = {n: scene.samples[0] for n, scene in enumerate(made) if scene.samples}
    claims = {
        n: _claim(items[n], sample.subject_id, settings, released.get(sample.subject_id), carve_val)
        for n, sample in samples.items()
    }
    groups = _groups(items, made, workers)
    members, result = defaultdict(list), list(made)
    for n, sample in samples.items():
        members[groups.get(sample.subject_id, sample.subject_id)].append(n)

    def shown(n: int) -> Shown:
        sample = samples[n]
        picture = root / str(sample.target)
        *_, fingerprint = (file.fingerprint for file in made[n].files if file.fingerprint)
        known = Shown(claims[n].split, sample.subject_id, picture, checksum=sample.target_sha256)
        return replace(known, fingerprint=fingerprint, sketch=made[n].sketch, group=groups.get(sample.subject_id))

    while links := find_links(list(numbers := {shown(n): n for n in claims}), workers):
        for link in links:
            pair = [claims[n] for each in (link.first, link.second) if (n := numbers[each]) in claims]
            if len(pair) < 2 or pair[0].split == pair[1].split:
                continue
            winner = min(pair)
            linked = dict.fromkeys(each.group or each.subject for each in (link.first, link.second))
            for n in (n for name in linked for n in members[name]):
                if n not in claims or claims[n] <= winner or claims[n].split == winner.split:
                    continue
                if items[n].split is None or _HELD_OUT_FIRST[items[n].split] == winner.pinned:
                    claims[n] = winner
                else:
                    message = (
                        f"Its clean image is also in {winner.split}, so this {claims.pop(n).split} copy is left out."
                    )
                    result[n] = Made([], ledger_rows(items[n], "leak", message))
    for n, claim in claims.items():
        group = groups.get(samples[n].subject_id)
        rows = [replace(sample, split=claim.split, split_group=group) for sample in made[n].samples]
        result[n] = replace(made[n], samples=rows)
    return result
