"""Name the scenes, and recognise a subject that was shot again. A name, once released, stays."""

from collections import Counter
from collections.abc import Iterable

from hldata.capture.kinship import CLEAR_MATCH
from hldata.capture.memo import Memo
from hldata.capture.relations import Partition, Relations
from hldata.capture.scan.photos import Photo
from hldata.capture.shots import Shot
from hldata.release.identity import stable_id


def _commonest(names: Iterable[str | None]) -> list[str]:
    return [name for name, _ in Counter(filter(None, names)).most_common()]


def name_scenes(scenes: list[list[Photo]]) -> list[str]:
    """Each scene takes the id that most of its shots had. Where a scene has split, its larger part keeps it."""
    ids, taken = [""] * len(scenes), set()
    for n in sorted(range(len(scenes)), key=lambda n: -sum(bool(photo.scene_id) for photo in scenes[n])):
        fresh = (
            stable_id("scene", min(photo.checksums[0] for photo in scenes[n]), again)
            for again in range(len(scenes) + 1)
        )
        earlier = (name for name in _commonest(photo.scene_id for photo in scenes[n]) if name not in taken)
        ids[n] = next(earlier, None) or next(name for name in fresh if name not in taken)
        taken.add(ids[n])
    return ids


def name_subjects(scenes: list[list[Photo]], portraits: list[Shot], memo: Memo) -> list[str]:
    """A new scene joins the subject of an earlier one that shows the same print. Released subjects never merge."""
    relations, subjects = Relations(portraits, memo), Partition(len(portraits))
    pairs = relations.sharing_features(list(range(len(portraits))), 3) if len(portraits) > 1 else []
    for (a, b), relation in relations.measure(pairs, "Recognising subjects").items():
        if relation.kinship == "shifted" or (relation.kinship == "same" and relation.match > CLEAR_MATCH):
            subjects.join(a, b)
    earlier = [next(iter(_commonest(photo.subject_id for photo in scene)), None) for scene in scenes]
    ids = [""] * len(scenes)
    for members in subjects.sets():
        fresh = stable_id("subject", min(photo.checksums[0] for n in members for photo in scenes[n]))
        shared = next(iter(_commonest(earlier[n] for n in members)), fresh)
        for n in members:
            ids[n] = earlier[n] or shared
    return ids
