"""The `merge` command."""

from collections.abc import Iterable
from typing import Any

from hldata.files import PathArg, as_path, as_paths
from hldata.publish.copying import copy_into, offered
from hldata.publish.draw import Take, by_pair, draw
from hldata.release.licences import check_licence
from hldata.release.store import changing
from hldata.release.summary import Summary
from hldata.settings import MergeSettings


def merge(releases: PathArg | Iterable[PathArg], out: PathArg, **options: Any) -> Summary:
    """Join releases into one in `out`, with their ids, splits and terms. `options` are the fields of `MergeSettings`.

    Raises `HldataError` for a leak between splits, and for a licence that contradicts a source's terms.
    """
    settings, paths = MergeSettings.parse(options), as_paths(releases)
    takes = list(map(Take.parse, settings.take))
    with changing(as_path(out), "merge", paths) as store:
        collection = offered(store, paths, settings.where)
        collection.keep(draw(collection.rows, takes, settings, by_pair, store.summary.notes))
        store.info.licence, store.info.settings = settings.licence or collection.licence, settings.model_dump()
        check_licence(store.info.licence, collection.sources())
        collection.refuse_leaks()
        copy_into(store, collection, under_their_names=True)
        store.commit()
    store.summary.problems.clear()  # They are mended in the releases that they came from.
    return store.summary
