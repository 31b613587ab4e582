"""The `subset` command."""

from typing import Any

from hldata.files import PathArg, as_path
from hldata.publish.copying import copy_into, offered
from hldata.publish.draw import Take, by_scene, draw
from hldata.release.info import SubsetOrigin
from hldata.release.reader import Release
from hldata.release.store import changing
from hldata.release.summary import Summary
from hldata.settings import SubsetSettings


def subset(release: PathArg, out: PathArg, **options: Any) -> Summary:
    """Copy exact numbers of a release's samples into a new release. `options` are the fields of `SubsetSettings`."""
    settings, source = SubsetSettings.parse(options), Release(release)
    with changing(as_path(out), "subset", [source.path]) as store:
        collection = offered(store, [source.path], settings.where)
        rows = [row for row in collection.rows if settings.on in (None, row["split"])]
        take = Take(
            [],
            settings.pairs,
            settings.unlabelled,
            f"The split {settings.on} of {source.path}" if settings.on else str(source.path),
        )
        collection.keep(draw(rows, [take], settings, by_scene, store.summary.notes))
        copy_into(store, collection, under_their_names=False)
        header, (name,) = source.header, collection.parts
        store.info.licence, store.info.settings = header.licence, header.settings
        store.info.subset = SubsetOrigin(**settings.model_dump(), of=header.maker, release=name)
        store.commit()
    return store.summary
