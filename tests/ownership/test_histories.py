"""Random histories of a release, against a model: no sample disappears unasked, returns, or changes its split."""

import itertools
import os
import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from unittest import mock

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import hldata
from helpers import SMALL, camera_card, decide, placed, recompress, retag

PICKS = st.integers(0, 1000)
KILLS = st.none() | st.integers(0, 40)


@dataclass(eq=False)
class Photo:
    """The model. `id` and `place` are learnt when it is first released, and must then never change."""

    path: Path
    subject: tuple[int, int]
    has_glare: bool
    id: str | None = None
    place: tuple | None = None
    rejected: bool = False
    withdrawn: bool = False


class Killed(BaseException):
    pass


@contextmanager
def killed_after(changes):
    """As after a kill, nothing is renamed or deleted from some moment on, not even by the handlers of errors."""
    count = itertools.count()

    def mortal(function):
        def call(*arguments, **options):
            if changes is not None and next(count) >= changes:
                raise Killed
            return function(*arguments, **options)

        return call

    with mock.patch.multiple(
        os, **{name: mortal(getattr(os, name)) for name in ("replace", "rename", "unlink", "rmdir")}
    ):
        yield


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.release, self.cards, self.photos = self.root / "release", [], []
        self.is_damaged = False

    def teardown(self):
        shutil.rmtree(self.root)

    @initialize(timed=st.booleans())
    def first_day(self, timed):
        self.new_card(timed, 2)
        hldata.ingest(self.cards, self.release, split="0.4,0.2,0.4", **SMALL)
        self.learn(self.cards)

    @precondition(lambda self: len(self.cards) < 4)
    @rule(timed=st.booleans(), subjects=st.integers(1, 2))
    def new_card(self, timed, subjects):
        number = len(self.cards) + 1
        self.cards.append(self.root / f"card{number}")
        for n, path in enumerate(camera_card(self.cards[-1], number, subjects, timed=timed)):
            self.photos.append(Photo(path, (number, n // 3), has_glare=n % 3 > 0))

    @rule(pick=PICKS, other=PICKS, swap=st.booleans())
    def rename(self, pick, other, swap):
        first, second = (self.photos[n % len(self.photos)] for n in (pick, other))
        free = first.path.parent / f"sorted{other % 2}" / f"{self.photos.index(first)}-{other}.jpg"
        if first is not second and not free.exists():
            free.parent.mkdir(exist_ok=True)
            old, first.path = first.path, first.path.rename(free)
            if swap and first.subject[0] == second.subject[0]:
                second.path = second.path.rename(old)

    @rule(pick=PICKS, quality=st.sampled_from([None, 90, 75]))
    def retag_or_recompress(self, pick, quality):
        for photo in self.photos[pick % 3 :: 2]:
            recompress(photo.path, quality=quality) if quality else retag(photo.path)

    def released(self):
        return [photo for photo in self.photos if photo.id and not photo.withdrawn]

    @precondition(lambda self: any(photo.has_glare and not photo.rejected for photo in self.released()))
    @rule(pick=PICKS)
    def reject(self, pick):
        """By name; or by id, if that name is refused."""
        candidates = [photo for photo in self.released() if photo.has_glare and not photo.rejected]
        photo = candidates[pick % len(candidates)]
        name = hldata.open(self.release).samples.set_index("id")["source_file"][photo.id]
        rows = (self.release / "decisions.csv").read_text().splitlines()[1:]
        photo.rejected = True
        decide(self.release, *rows, f"{name},reject")
        try:
            self.ingest_cards([], None)
        except hldata.HldataError as error:
            assert " fits " in str(error) and photo.id in str(error)
            decide(self.release, *rows, f"{photo.id},reject")
        else:
            if photo.id in placed(self.release):  # The release is damaged, so the row could not be bound.
                decide(self.release, *rows, f"{photo.id},reject")

    @precondition(lambda self: any(photo.place for photo in self.released()))
    @rule(pick=PICKS, kill=KILLS)
    def withdraw(self, pick, kill):
        candidates = [photo for photo in self.released() if photo.place]
        chosen = candidates[pick % len(candidates)]
        try:
            with killed_after(kill):
                hldata.withdraw(self.release, subject=chosen.place[1])
        except Killed:
            hldata.withdraw(self.release, subject=chosen.place[1])
        for photo in self.photos:
            photo.withdrawn |= photo.subject == chosen.subject

    @rule(pick=PICKS, how=st.sampled_from(["delete", "truncate", "flip", "delete all"]))
    def damage(self, pick, how):
        files = sorted(path for path in (self.release / ".hldata").rglob("*") if path.is_file())
        if not files or (self.release / ".hldata" / "committed").exists():
            return
        self.is_damaged = True
        path = files[pick * 7 % len(files)]
        data = path.read_bytes()
        if how == "delete all":
            shutil.rmtree(self.release / ".hldata")
        elif how == "delete":
            path.unlink()
        elif data:
            middle = len(data) // 2
            path.write_bytes(data[:middle] + (bytes([data[middle] ^ 1]) + data[middle + 1 :]) * (how == "flip"))

    @rule(picks=st.sets(PICKS, min_size=1, max_size=3), kill=KILLS)
    def ingest(self, picks, kill):
        self.ingest_cards(sorted({self.cards[pick % len(self.cards)] for pick in picks}), kill)

    def ingest_cards(self, cards, kill):
        (wiped := self.root / "wiped").mkdir(exist_ok=True)
        try:
            with killed_after(kill):
                hldata.ingest(cards or wiped, self.release)
        except Killed:
            self.learn(cards, is_finished=False)
        except hldata.HldataError as error:
            if not (self.is_damaged and ("is damaged" in str(error) or "no working copy" in str(error))):
                raise
        else:
            self.learn(cards)

    def learn(self, cards, *, is_finished=True):
        """A new photo is told by its bytes, which are those that were just read."""
        files = hldata.open(self.release).files.dropna(subset="checksums")
        ids = {checksum: row.photo_id for row in files.itertuples() for checksum in row.checksums}
        samples = placed(self.release)
        for photo in self.photos:
            if not photo.id and not photo.withdrawn and any(card in photo.path.parents for card in cards):
                photo.id = ids.get(sha256(photo.path.read_bytes()).hexdigest())
                assert photo.id or not is_finished
                photo.place = samples.get(photo.id)

    @invariant()
    def the_release_is_the_model(self):
        usable = {photo.id: photo.place for photo in self.released() if photo.has_glare and not photo.rejected}
        release = hldata.open(self.release)
        assert {item["id"] for item in release.dataset()} == usable.keys()
        assert usable.items() <= placed(self.release).items()
        assert set(release.files["photo_id"]) == {photo.id for photo in self.released()}


TestHistories = seed(12)(History).TestCase
TestHistories.settings = settings(
    max_examples=int(os.environ.get("HLDATA_HISTORIES", 12)),
    stateful_step_count=16,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
