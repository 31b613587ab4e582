"""The `subset` command."""

from typing import Any

from hldata.errors import HldataError
from hldata.files import PathArg, as_path, write_atomically
from hldata.outputs import made_from
from hldata.release import lineage
from hldata.release.identity import stable_id
from hldata.release.images import ROLES
from hldata.release.info import SubsetOrigin
from hldata.release.ledger import read_ledger
from hldata.release.reader import Release
from hldata.release.schema import MANIFEST, Sample
from hldata.release.selection import Selection, decisions_of
from hldata.release.store import Store, changing
from hldata.release.summary import Summary
from hldata.release.withdrawals import Withdrawals
from hldata.settings import SubsetSettings
from hldata.sources.walk import printable


def _choose(usable: Selection, settings: SubsetSettings, withdrawn: Withdrawals) -> set[str]:
    """Scene by scene, so that an unlabelled shot keeps its partners. The choice only grows with the counts."""
    rows = usable.rows(["scene_id", "subject_id", "split", "target"])
    offered = [row for row in rows if settings.on in (None, row["split"]) and row["subject_id"] not in withdrawn]
    offered.sort(key=lambda row: (stable_id(settings.seed, row["scene_id"]), row["id"]))
    chosen: set[str] = set()
    for what, count in (("labelled", settings.pairs), ("unlabelled", settings.unlabelled)):
        ids = [row["id"] for row in offered if bool(row["target"]) == (what == "labelled")]
        if (count or 0) > len(ids):
            where = f" in {settings.on}" if settings.on else ""
            raise HldataError(
                f"{usable.release.path} has {len(ids)} {what} samples{where}, not {count}. Add some, or ask for fewer."
            )
        chosen.update(ids[:count])
    return chosen


def _name_of(release: Release) -> str:
    return printable(release.path.resolve().name)


def _rejected_in_subset(store: Store, source: Release) -> set[str]:
    """Check that an earlier subset is of this source, and apply the rows of its own `decisions.csv`."""
    store.info.bindings = []
    if store.earlier is None:
        return set()
    held, origin = list(store.earlier.rows(MANIFEST, lineage.COLUMNS)), store.earlier.header.subset
    has_same_name = origin is not None and origin.release == _name_of(source)
    made_from(store.root, source.path, same=lineage.Lineage(source).is_source_of(held, by_name=has_same_name))
    decisions = decisions_of(store.earlier)
    store.info.bindings = decisions.bindings()
    return decisions.rejected | Selection(store.earlier).rejected


def subset(release: PathArg, out: PathArg, **options: Any) -> Summary:
    """Copy exact numbers of a release's samples into a new release. `options` are the fields of `SubsetSettings`."""
    settings, source = SubsetSettings.parse(options), Release(release)
    source.check_tables()
    with changing(as_path(out), "subset", [source.path]) as store:
        usable = Selection(source, also_rejected=_rejected_in_subset(store, source))
        chosen, scenes = _choose(usable, settings, store.withdrawn), set()
        for row in (row for row in usable.rows() if row["id"] in chosen):
            for role in filter(row.get, ROLES):
                data = source.read_checked(row[role], row[f"{role}_sha256"])
                write_atomically(store.root / role / row[role].rpartition("/")[2], data)
            store.add([Sample.of(row)])
            scenes.add(row["scene_id"])
        files = [file for file in read_ledger(source) if file.scene_id in scenes]
        store.add(files=files)
        header = source.header
        store.info.licence, store.info.settings = header.licence, header.settings
        store.info.sources = header.sources_of(files)
        store.info.subset = SubsetOrigin(**settings.model_dump(), of=header.maker, release=_name_of(source))
        source.check_none_withdrawn()
        store.commit()
    return store.summary
