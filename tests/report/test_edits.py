"""The review server without its page, and the decisions that it writes."""

import base64
import io
import random
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

import hldata
from helpers import SMALL, card, decide, describe, poster, save, shoot, surface
from hldata.errors import HldataError
from hldata.release.selection import decisions_of
from hldata.report.review.app import create_app
from hldata.report.review.edits import Edit
from hldata.report.review.session import Session


class Review:
    """Takes shots by their names."""

    def __init__(self, root):
        self.root, self.client = root, create_app(hldata.open(root)).test_client()
        self.address = f"/{self.client.get('/status').json['key']}"
        self.ids = self.files["photo_id"].to_dict()

    @property
    def files(self):
        return hldata.open(self.root).files.query("status != 'duplicate'").set_index("source_file")

    @property
    def sheet(self):
        return (self.root / "decisions.csv").read_text(encoding="utf-8")

    def post(self, name, body, **options):
        return self.client.post(f"{self.address}/{name}", json=body, **options)

    def edit(self, do, *names, to=None, **others):
        return self.post(
            "edits", [{"do": do, "shots": [self.ids[each] for each in names], "to": self.ids.get(to)} | others]
        ).json[0]

    def apply(self):
        answer = self.post("apply", {})
        assert answer.status_code == 200, answer.text
        return self.files

    def picture(self, name, which):
        return np.asarray(
            Image.open(io.BytesIO(self.client.get(f"{self.address}/pictures/{self.ids[name]}/{which}").data))
        )


def test_other_hosts_origins_and_bad_requests_are_refused(muddled):
    review = Review(muddled)
    edits = [{"do": "reject", "shots": [review.ids["a/1.jpg"]]}]
    assert review.client.get("/status", headers={"Host": "other.example"}).status_code == 400
    assert review.client.get("/status", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    for origin in ("http://other.example", "http://localhost:1", "null"):
        assert review.post("edits", edits, headers={"Origin": origin}).status_code == 403
    assert [review.client.post(f"{review.address}/{name}", data="{}").status_code for name in ("edits", "apply")] == [
        415
    ] * 2
    assert [review.post("edits", body).status_code for body in ([{"do": "burn"}], {})] == [400] * 2
    assert "no effect on a/stray.jpg" in review.edit("accept", "a/stray.jpg")["refused"]
    assert "within the photo" in review.edit("window", "a/1.jpg", window=[50, 0, 10, 10])["refused"]
    assert "no scene" in review.edit("move", "a/1.jpg")["refused"]
    assert review.sheet.count("\n") == 1


def test_saving_keeps_a_sheet_as_its_author_laid_it_out(captured):
    before = (
        "\ufeffTuesday's shoot\nWindow;File;Decision;Subject\nopen;SHAKEN.JPG;reject\n;only.jpg;keep;tin;untitled\n"
    )
    (captured.path / "decisions.csv").write_text(before, encoding="utf-8")
    review = Review(captured.path)
    review.edit("clear", "club/shaken.jpg")
    review.edit("move", "lone/only.jpg", to="club/1.jpg")
    review.edit("reject", "=1+1.jpg")
    assert review.sheet.splitlines() == [
        "\ufeffTuesday's shoot",
        "Window;File;Decision;Subject;;scene",
        "open;SHAKEN.JPG;;",
        ";only.jpg;move;tin;untitled;club/1.jpg",
        ";'=1+1.jpg;reject;;;",
    ]


def test_joined_subjects_share_a_split_and_nothing_is_trained_until_then(muddled):
    hldata.ingest(_empty(muddled), muddled, split="0.5,0,0.5", seed=3, force=True)
    review = Review(muddled)
    review.edit("split", "a/2.jpg", "a/3.jpg")
    splits = review.apply()["split"]
    other = next(name for name in ("b/0.jpg", "c/0.jpg") if splits[name] != splits["a/0.jpg"])
    review.edit("merge", "a/2.jpg", to=other)
    with pytest.raises(HldataError, match="Run hldata ingest"):
        hldata.open(muddled).dataset()
    joined = review.apply().loc[["a/1.jpg", "a/2.jpg", "a/3.jpg", other]]
    assert set(joined["split"]) == {"train"} and joined["subject_id"].nunique() == 1
    assert joined["scene_id"].nunique() == 2 and hldata.verify(muddled)
    review.edit("clear", "a/2.jpg", "a/3.jpg")
    assert review.apply().loc[joined.index, "subject_id"].nunique() == 1


def test_a_shot_that_does_not_fit_a_hand_held_scene_is_rejected_in_it(tmp_path):
    for number, (glare, turn, zoom) in enumerate([(None, 0, 1), ((0.4, 0.5), 25, 0.8)]):
        save(tmp_path / "photos" / f"{number}.jpg", shoot(surface(3, (768, 576)), glare=glare, turn=turn, zoom=zoom))
    save(tmp_path / "photos" / "other.jpg", card())
    hldata.ingest(tmp_path / "photos", tmp_path / "release", size="256x176")
    review = Review(tmp_path / "release")
    assert review.files["setup"]["1.jpg"] == "hand_held"
    review.edit("move", "other.jpg", to="1.jpg")
    files = review.apply()
    assert files["reason"]["other.jpg"] == "unaligned" and files["scene_id"].nunique() == 1
    assert files["status"]["1.jpg"] == "input"


def test_an_accepted_shot_is_checked_again_with_another_target(muddled):
    review = Review(muddled)
    review.edit("accept", "a/1.jpg", "a/2.jpg", "b/1.jpg", "c/1.jpg")
    review.edit("move", "a/1.jpg", to="c/0.jpg")
    review.edit("reference", "b/shaken.jpg")
    assert review.sheet.splitlines()[1:] == [
        "a/1.jpg,move,c/0.jpg",
        "a/2.jpg,accept,",
        "c/1.jpg,accept,",
        "b/shaken.jpg,reference,",
    ]


def _empty(root):
    root.with_name("empty").mkdir(exist_ok=True)
    return root.with_name("empty")


@pytest.mark.parametrize(
    ("window", "corner", "step"),
    [("192x128+20+30", (20, 30), 2), ("'10 X 10 + 100 + 100", (57, 73), 1), ("144x96+5000+0", (112, 0), 1.5)],
)
def test_a_window_is_kept_in_the_photo_never_enlarges_and_can_be_taken_back(muddled, window, corner, step):
    def warp():
        hldata.ingest(_empty(muddled), muddled)
        return np.reshape(hldata.open(muddled).samples.set_index("source_file")["warp"]["c/1.jpg"], (3, 3))

    before = warp()
    (muddled / "decisions.csv").write_text(f"file;decision;Window px\nc/0.jpg;;{window}\n")
    drawn = warp()
    assert drawn[:2, 2] == pytest.approx(corner, abs=1.3) and drawn[0, 0] == pytest.approx(step, abs=0.02)
    decide(muddled)
    assert np.array_equal(warp(), before)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["c/0.jpg,,20 30 200 150"], "line 2: '20 30 200 150' is no window"),
        (["c/0.jpg,,96x64+0+0", "c/1.jpg,,96x64+9+9"], "line 3: c/1.jpg gives its scene a second window"),
        (["c/1.jpg,reject,96x64+0+0"], "line 2: c/1.jpg does not give its scene's window"),
    ],
)
def test_a_window_that_cannot_hold_stops_ingest(muddled, rows, message):
    (muddled / "decisions.csv").write_text("\n".join(["file,decision,window_px", *rows]))
    with pytest.raises(HldataError, match=message):
        hldata.ingest(_empty(muddled), muddled)


def test_values_go_into_a_scenes_own_row_and_are_undone(muddled):
    describe(muddled, "scene,lamp", "*,sun", "b/1.jpg,torch")
    review, before = Review(muddled), (muddled / "scenes.csv").read_text()
    scenes = review.files["scene_id"][["a/1.jpg", "b/1.jpg"]]
    earlier = review.post("values", {scene: {"Lamp": "=flash"} for scene in scenes}).json["earlier"]
    lamps = hldata.open(muddled).samples.set_index("source_file")["lamp"]
    assert list(lamps[["a/1.jpg", "b/2.jpg", "c/1.jpg"]]) == ["=flash", "=flash", "sun"]
    review.post("values", earlier)
    assert (muddled / "scenes.csv").read_text() == before


@pytest.mark.parametrize("fuse", [False, True])
def test_a_rejected_shot_is_outlined_beside_the_estimate_that_it_was_compared_with(tmp_path, fuse):
    covered = card(1).copy()
    covered[200:420, 420:600] = (150, 60, 40)
    places = [(0.3, 0.35), (0.7, 0.35), (0.3, 0.7), (0.7, 0.7)]
    for seed, glare in enumerate(places):
        save(tmp_path / "photos" / "club" / f"{seed}.jpg", shoot(card(1), glare=(*glare, 0.07), seed=seed))
    save(tmp_path / "photos" / "club" / "hand.jpg", shoot(covered, glare=(0.2, 0.5, 0.07)))
    hldata.ingest(tmp_path / "photos", tmp_path / "release", fuse=fuse, size="384x256")
    review = Review(tmp_path / "release")
    assert "reference" not in set(review.files["status"]) and review.files["reason"]["club/hand.jpg"] == "occluded"
    rows, columns = np.nonzero((review.picture("club/hand.jpg", "shot") == (255, 40, 160)).all(axis=-1))
    assert [columns.min(), rows.min(), columns.max(), rows.max()] == pytest.approx([420, 200, 600, 420], abs=30)
    apart = cv2.GaussianBlur(review.picture("club/hand.jpg", "other").astype(float) - card(1), (0, 0), 6)
    assert np.abs(apart[100:480, 100:660]).max() < 20  # Neither glare nor the hand is in it.


@pytest.mark.parametrize("seed", range(3))
def test_any_moves_give_the_scenes_that_were_asked_for_and_undo_restores_the_sheet(muddled, seed):
    def grouped(homes):
        return {frozenset(key for key in homes if homes[key] == home) for home in homes.values()}

    def planned():
        plan = session.state().plan
        assert plan.decisions == decisions_of(hldata.open(muddled)).by_id
        return grouped({key: plan.home(shot) for key, shot in plan.catalogue.shots.items()})

    rng, session = random.Random(seed), Session(hldata.open(muddled))
    homes = {key: shot.scene_id for key, shot in session.state().catalogue.shots.items()}
    for turn in range(2):
        released, undoing = {key: shot.scene_id for key, shot in session.state().catalogue.shots.items()}, []
        for step in range(12):
            shot, to = rng.sample(sorted(homes), 2)
            chosen = [key for key in homes if homes[key] == homes[shot] and (key == shot or rng.random() < 0.3)]
            is_split, before = rng.random() < 0.3, session.state().plan
            host = next(
                (each.id for each in before.catalogue.scenes[released[to]].shots if not before.is_leaving(each)), to
            )
            (result,) = session.edit([Edit(do="split" if is_split else "move", shots=chosen, to=to)])
            if "earlier" in result:
                homes |= dict.fromkeys(chosen, (turn, step) if is_split else homes[host])
                undoing.append((Edit(do="restore", earlier=result["earlier"]), before.decisions))
            assert planned() == grouped(homes)
        if turn == 0:
            session.apply()
            assert grouped(hldata.open(muddled).files.set_index("photo_id")["scene_id"].to_dict()) == grouped(homes)
            assert session.state().plan.waiting == 0
    for edit, earlier in reversed(undoing):
        session.edit([edit])
        assert session.state().plan.decisions == earlier


@pytest.mark.parametrize(
    ("do", "name", "to"),
    [
        ("move", "b/shaken.jpg", "c/0.jpg"),
        ("reference", "b/1.jpg", None),
        ("reject", "b/0.jpg", None),
        ("move", "b/0.jpg", "c/0.jpg"),
        ("split", "b/0.jpg", None),
    ],
)
def test_no_pair_is_accepted_before_its_target_can_be_seen(muddled, do, name, to):
    review = Review(muddled)
    earlier = review.edit(do, name, to=to)["earlier"]
    assert "refused" in review.edit("accept", "b/shaken.jpg") and "accept" not in review.sheet
    assert "earlier" in review.edit("accept", "a/1.jpg")
    review.edit("restore", earlier=earlier)
    assert "earlier" in review.edit("accept", "b/shaken.jpg")


def test_a_pair_can_be_accepted_once_its_new_target_is_applied(muddled):
    review = Review(muddled)
    review.edit("move", "a/stray.jpg", to="b/0.jpg")
    review.edit("split", "a/0.jpg", "a/1.jpg")
    review.edit("reference", "b/0.jpg")
    review.apply()
    assert len(review.edit("accept", "a/stray.jpg", "a/1.jpg")["earlier"]) == 2
    review.edit("clear", "b/0.jpg")
    assert "refused" in review.edit("accept", "b/1.jpg")


def test_a_shot_that_arrives_may_become_the_target_of_a_scene_without_one(muddled):
    review = Review(muddled)
    review.edit("split", "b/0.jpg")
    assert review.apply()["reason"].isin(["no_reference"]).any()
    assert "earlier" in review.edit("accept", "b/1.jpg")
    review.edit("move", "b/0.jpg", to="b/1.jpg")
    assert "refused" in review.edit("accept", "b/2.jpg") and "accept" not in review.sheet


def test_a_private_column_is_not_made_a_published_one(muddled):
    review = Review(muddled)
    answer = review.post("values", {review.files["scene_id"]["a/1.jpg"]: {" _owner": "Ada"}})
    assert "private" in answer.text and "Ada" not in (muddled / "scenes.csv").read_text()


def test_a_lost_thumbnail_keeps_no_other_from_coming(muddled):
    review = Review(muddled)
    (muddled / hldata.open(muddled).samples.set_index("source_file")["target"]["a/1.jpg"]).unlink()
    asked = [["gone", "input"], *([review.ids[name], "target"] for name in ("a/1.jpg", "a/stray.jpg", "b/1.jpg"))]
    *lacking, address = review.post("thumbnails", asked).json
    assert lacking == [None] * 3
    assert Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))).size == (96, 64)


@pytest.mark.parametrize("header", ["id,decision", "Sample ID;Decision", "decision,photo_id", "id,file,decision"])
def test_a_sheet_may_name_its_samples_under_the_title_id(drawn_copy, header):
    first = drawn_copy.samples["id"][0]
    rows = {"id,file,decision": f"7,{first},reject", "decision,photo_id": f"reject,{first}"}
    row = rows.get(header, f"{first}{';' if ';' in header else ','}reject")
    (drawn_copy.path / "decisions.csv").write_text(f"{header}\n{row}\n")
    assert decisions_of(hldata.open(drawn_copy.path)).rejected == {first}


def test_a_copy_is_found_and_rejects_its_photo_but_is_no_reference(tmp_path):
    photos, root = tmp_path / "photos", tmp_path / "release"
    save(photos / "a" / "IMG_0001.jpg", shoot(poster(0)))
    save(photos / "a" / "IMG_0002.jpg", shoot(poster(0), glare=(0.4, 0.5), seed=1))
    shutil.copy(photos / "a" / "IMG_0001.jpg", photos / "a" / "IMG_0001-edited.jpg")
    hldata.ingest(photos, root, workers=1, **SMALL)
    for cells in ("reference,", ",96x64+0+0"):
        (root / "decisions.csv").write_text(f"file,decision,window_px\nimg_0001-edited.jpg,{cells}\n")
        with pytest.raises(HldataError, match=r"line 2: .* is a copy, and only a/IMG_0001\.jpg is used"):
            hldata.ingest(photos, root)
    decide(root, "IMG_0001-edited.jpg,reject")
    review = Review(root)
    original = review.ids["a/IMG_0001.jpg"]
    assert decisions_of(hldata.open(root)).rejected == {original}
    assert review.client.get(f"{review.address}/found?text=edited").json["scenes"][0]["shots"] == [original]
    review.edit("reference", "a/IMG_0001.jpg")
    assert review.apply()["decided"]["a/IMG_0001.jpg"] == "reference"
    (photos / "a" / "IMG_0001.jpg").rename(photos / "a" / "kept.jpg")
    hldata.ingest(photos, root)
    shutil.copy(photos / "a" / "kept.jpg", photos / "a" / "IMG_0001.jpg")
    hldata.ingest(photos, root)  # The row stands, whichever of the files is now the copy.
    assert "reference" in set(review.files["decided"])
