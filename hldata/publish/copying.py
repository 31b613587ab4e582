"""Fill a release with the samples of others, for `subset` and `merge`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hldata.files import write_atomically
from hldata.outputs import made_from
from hldata.parallel import progress
from hldata.release import lineage
from hldata.release.collection import Collection
from hldata.release.images import ROLES
from hldata.release.ledger import read_ledger
from hldata.release.schema import MANIFEST, Sample
from hldata.release.selection import decisions_of, rejected_in
from hldata.release.store import Store


def offered(store: Store, paths: Sequence[Path], where: Sequence[str]) -> Collection:
    """Without what an earlier release in `store` has rejected or withdrawn. That must have been made from these."""
    store.info.bindings = []
    if (earlier := store.earlier) is None:
        return Collection(paths, where)
    decisions = decisions_of(earlier)
    store.info.bindings = decisions.bindings()
    rejected = decisions.rejected | rejected_in(earlier)
    collection = Collection(paths, where, also_rejected=rejected, withdrawn=store.withdrawn.marks)
    held = list(earlier.rows(MANIFEST, lineage.COLUMNS))
    names = {origin.name for origin in earlier.header.as_origin("").origins}
    made_from(store.root, ", ".join(map(str, paths)), same=collection.is_source_of(held, names))
    return collection


def copy_into(store: Store, collection: Collection, *, under_their_names: bool) -> None:
    """With `under_their_names`, each `source_file` starts with the name of its release."""

    def file_name(release: str, name: str) -> str:
        return f"{release}/{name}" if under_their_names and name else name

    scenes, written = defaultdict[str, set[str]](set), set[str]()
    with progress("Copying", len(collection.rows)) as bar:
        for name, row in collection.samples():
            for role in (role for role in ROLES if row[role] and row[role] not in written):
                data = collection.parts[name].release.read_checked(row[role], row[f"{role}_sha256"])
                write_atomically(store.root / role / row[role].rpartition("/")[2], data)
                written.add(row[role])
            store.add([Sample.of(row | {"source_file": file_name(name, row["source_file"])})])
            scenes[name].add(row["scene_id"])
            bar.update()
    for name, part in collection.parts.items():
        for file in (file for file in read_ledger(part.release) if file.scene_id in scenes[name]):
            split = file.split and part.facts.pins.get(str(file.subject_id), file.split)
            store.add(files=[replace(file, source_file=file_name(name, file.source_file), split=split)])
    store.info.sources, store.info.origins = collection.sources(), collection.origins()
    store.info.merged = {old: new for release in collection.releases for old, new in release.header.merged.items()}
    store.follow_scene_sheet()
    collection.check_none_withdrawn()
