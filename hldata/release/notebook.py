"""How a release and a sample show themselves in a notebook."""

from collections import Counter, defaultdict

import numpy as np

from hldata.imaging import Pixels
from hldata.pages import render_page
from hldata.release import filters
from hldata.release.display import contact_sheet, data_url, examples
from hldata.release.images import ROLES
from hldata.release.reader import Images, Release
from hldata.release.schema import SPLITS
from hldata.release.selection import Selection


def sample_picture(images: Images) -> Pixels:
    mask = None if images.mask is None else np.dstack([images.mask * np.uint8(255)] * 3)
    return contact_sheet([[image for image in (images.input, images.target, mask) if image is not None]])


def sample_html(images: Images) -> str:
    caption = "Input, without a target" if images.target is None else "Input, target and glare mask"
    return render_page("notebook.html", title=None, counts=None, pictures=[(caption, data_url(sample_picture(images)))])


def release_html(release: Release) -> str:
    rows = list(Selection(release).rows([*filters.COLUMNS, *ROLES]))
    counts = defaultdict[str, Counter[str]](Counter)
    for row in rows:
        counts[row["source"]][row["split"]] += 1
    pictures = [
        (
            " · ".join(filter(None, (row["id"], row["source"], row["split"], row["kind"]))),
            data_url(contact_sheet([[release.image(row[role]) for role in ROLES if row[role]]])),
        )
        for row in examples(rows)
    ]
    title = (
        f"{release.path.resolve().name}: {len(rows):,} samples of {len({row['subject_id'] for row in rows}):,} subjects"
    )
    return render_page("notebook.html", title=title, counts=counts, splits=SPLITS, pictures=pictures)
