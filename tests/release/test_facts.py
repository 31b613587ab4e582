"""scenes.csv"""

import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

import hldata
from helpers import camera_card, contents, decide, describe, edit_manifest, mentions, poster, save, shoot
from hldata.release.facts import Facts
from hldata.release.store import set_facts

pytestmark = pytest.mark.usefixtures("cards")
FIRST, SECOND, THIRD = "indoor/IMG_0002.JPG", "indoor/IMG_0005.JPG", "outdoor/IMG_0002.JPG"


def column(name, release="cards"):
    """Its value for each of the three subjects."""
    values = hldata.open(release).samples.set_index("source_file")[name].fillna("")
    return [values[file] for file in (FIRST, SECOND, THIRD)]


def stored_splits(release="cards"):
    return pq.read_table(f"{release}/manifest.parquet")["split"].to_pylist()


@pytest.mark.parametrize(
    "lines",
    [
        ("scene,Light source", "*,sun", "indoor,lamp", f"{SECOND},flash"),
        (
            "\ufeffMy shoot;",
            "",
            "Scene_ID; LIGHT-SOURCE ;_note",
            "'.\\Indoor\\img_0004.jpg;flash;x",
            ";;",
            "DCIM;sun",
            "DCIM/indoor/;lamp",
        ),
        ("folder\tsubject\tlight_source", "outdoor\t\tsun", "indoor\t\tlamp", "indoor\tIMG_0006.JPG\tflash"),
    ],
)
def test_the_narrowest_row_has_its_way_however_it_is_typed(lines):
    describe("cards", *lines)
    assert column("light_source") == ["lamp", "flash", "sun"]
    assert "note" not in hldata.open("cards").samples and hldata.verify("cards")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (("scene,device", "indor/IMG_0002.JPG,a"), "line 2: no scene, .* Did you mean 'indoor/IMG_0002.JPG'"),
        (("scene,device", "IMG_0002.JPG,a"), "line 2: 'IMG_0002.JPG' fits"),
        (("scene,device", f"{FIRST},a", "indoor/IMG_0003.JPG,b"), "lines 2 and 3: .* both mean the scene"),
        (("scene,split", "indoor,tset"), "line 2: split can't be 'tset'"),
        (("scene,personal data", "indoor,yes"), "line 2: personal_data can't be 'yes'"),
        (("scene,kind", "indoor,card"), "line 1: hldata has a column 'kind'"),
        (("scene,subject", "indoor,bank card"), "line 2: 'bank card' is no subject"),
        (("scene,transcript", "indoor,Hello, world"), "line 2: 'world' is in no column"),
        (("scene,transcript", 'indoor,"Hello', "outdoor,Bye"), "line 2: a quotation mark is not closed"),
        (("scene,transcript", 'indoor,"Hello', f'{THIRD},5" wide'), "line 2: .* is in no row of its own"),
        (("scene,device", "indoor;a"), "line 2: the row is one cell"),
        (("scene,device", ",a"), "line 2: the row names no scene"),
        (("scene,subject,split", f"{FIRST},,val", f",{FIRST},test"), "lines 2 and 3: .* split 'val' and .* must share"),
    ],
)
def test_an_unclear_row_stops_whatever_uses_the_release(lines, message):
    describe("cards", *lines)
    with pytest.raises(hldata.HldataError, match=message):
        hldata.export("cards", "hub", format="hf")
    assert [finding.problem for finding in hldata.verify("cards").findings] == ["scenes"]


def test_columns_and_pins_survive_renaming_another_card_and_another_seed():
    describe("cards", "scene,source,split,setting,transcript", "*,Ours", "indoor,,,inside", f"{THIRD},,Test,,BUS STOP")
    assert column("split") == ["train", "train", "test"]
    Path("DCIM/indoor").rename("DCIM/monday")
    Path("DCIM/outdoor").rename("DCIM/tuesday")
    assert hldata.ingest("DCIM", "cards").splits == {"train": 4, "test": 2}
    camera_card(Path("DCIM/outdoor"), 3, 1)
    hldata.ingest("DCIM", "cards", seed=1, force=True)
    samples = hldata.open("cards").samples.astype(object).fillna("")
    facts = {(row.source_file.split("/")[0], row.setting, row.transcript, row.split) for row in samples.itertuples()}
    assert facts == {
        ("monday", "inside", "", "train"),
        ("tuesday", "", "BUS STOP", "test"),
        ("outdoor", "", "", "train"),
    }
    assert stored_splits() == list(samples["split"]) and set(samples["source"]) == {"Ours"}
    assert [source["name"] for source in hldata.open("cards").info["sources"]] == ["Ours"]


def test_a_row_follows_its_scene_into_another():
    save(Path("DCIM/indoor/IMG_0007.JPG"), shoot(poster(10), glare=(0.5, 0.3), seed=7), taken=3625)
    hldata.ingest("DCIM", "cards")
    decide(Path("cards"), "IMG_0007.JPG,move,new")
    hldata.ingest("DCIM", "cards")
    scenes = hldata.open("cards").files.set_index("source_file")["scene_id"]
    assert scenes["indoor/IMG_0007.JPG"] != scenes[FIRST]
    describe("cards", "scene,device", f"{scenes['indoor/IMG_0007.JPG']},tablet")
    decide(Path("cards"), f"IMG_0007.JPG,move,{FIRST}")
    hldata.ingest("DCIM", "cards")
    assert column("device") == ["tablet", "", ""]


def test_values_that_differ_in_case_or_spaces_are_one():
    describe("cards", "scene,light", "indoor,Desk lamp", "outdoor,desk\N{NO-BREAK SPACE} LAMP")
    assert column("light") == ["Desk lamp"] * 3


def test_a_narrower_pin_is_an_exception_to_its_folders():
    describe("cards", "scene,split", "*,val", "indoor,test", f"{SECOND},train")
    assert column("split") == ["test", "train", "val"]


def test_photos_that_are_moved_into_a_pinned_folder_follow_it():
    Path("DCIM/outdoor").rename("DCIM/held-out")
    describe("cards", "folder,split", "held-out,test")
    assert hldata.ingest("DCIM", "cards").splits == {"train": 4, "test": 2}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([f"{FIRST},test", f"{THIRD},val"], r"lines 2 and 3: .*indoor.* 'test' and .*outdoor.* 'val'"),
        ([f"{FIRST},test"], r"line 2: indoor.* is pinned to test, but .* which is in train"),
        (["outdoor,val"], r"line 2: outdoor is pinned to val, but .* which is in train"),
        (["*,test", f"{FIRST},train"], r"line 3: indoor.* is pinned to train, but .* which is in test"),
    ],
)
def test_subjects_that_prove_to_be_one_against_a_pin_change_nothing(monkeypatch, rows, message):
    from hldata.capture import naming

    def first_is_third(scenes, *rest):
        def subject(scene):
            return "one" if {FIRST, THIRD} & {photo.name for photo in scene.photos} else scene.subject

        return naming.name_scenes([replace(scene, subject=subject(scene)) for scene in scenes], *rest)

    describe("cards", "scene,split", *rows)
    before = contents(Path("cards"))
    monkeypatch.setattr("hldata.capture.pipeline.name_scenes", first_is_third)
    with pytest.raises(hldata.HldataError, match=message):
        hldata.ingest("DCIM", "cards")
    assert contents(Path("cards")) == before
    describe("cards", "scene,split", f"{FIRST},test", f"{THIRD},test")
    assert "which is now in test" in hldata.ingest("DCIM", "cards").notes[0]
    assert column("split") == ["test", "train", "test"] and stored_splits().count("test") == 4


def test_a_new_photo_in_a_pinned_folder_does_not_hold_out_a_trained_subject():
    subject = column("subject_id")[0]
    describe("cards", "folder,split", "held-out,test")
    for n, glare in enumerate((None, (0.5, 0.4))):
        shot = shoot(poster(10), glare=glare, turn=12, zoom=1.15, seed=n)
        save(Path(f"DCIM/held-out/{n}.jpg"), shot, taken=50_000 + n)
    with pytest.raises(hldata.HldataError, match=f"held-out is pinned to test, .* subject {subject}"):
        hldata.ingest("DCIM", "cards")


def test_a_split_group_follows_its_subject_into_train():
    from hldata.capture.naming import Found, name_scenes
    from hldata.settings import IngestSettings

    places = {"a": ("a", "test"), "like-a": ("a", "test"), "b": ("b", "val"), "c": ("c", "test")}
    released = {
        name: SimpleNamespace(scene_id=name, subject_id=name, split_group=group, split=split)
        for name, (group, split) in places.items()
    }
    subjects = {"b": "a"}
    found = [Found([SimpleNamespace(id=name)], subjects.get(name, name), name) for name in places]
    naming = name_scenes(found, released, IngestSettings())
    assert [(place.split_group, place.split) for place in naming.places] == [("a", "train")] * 3 + [("c", "test")]
    assert naming.notes({})[1] == "Subject like-a shares a split with them, and is now in train."


def test_a_split_group_shares_its_pin_and_its_split():
    edit_manifest(Path("cards"), lambda rows: [row.update(split_group="alike") for row in rows[:4]])
    describe("cards", "scene,split", f"{FIRST},test")
    assert column("split") == ["test", "test", "train"]
    describe("cards", "scene,split", f"{FIRST},test", f"{SECOND},train")
    with pytest.raises(hldata.HldataError, match=r"lines 2 and 3: .* may be one"):
        hldata.open("cards").dataset()
    describe("cards")
    hldata.synth("cards", "blurred", size="96x64")
    assert list(hldata.open("blurred").samples["split_group"]).count("alike") == 12
    edit_manifest(Path("cards"), lambda rows: [row.update(split="test") for row in rows[:2]])
    assert [finding.problem for finding in hldata.verify("cards").findings] == ["leak"]
    for publish in (lambda: hldata.merge("cards", "all"), lambda: hldata.export("cards", "hub", format="hf")):
        with pytest.raises(hldata.HldataError, match="The group alike is in test of cards and in train"):
            publish()


def test_a_group_is_known_by_its_subject_in_another_release():
    subject = hldata.open("drawn").samples.query("split == 'test'")["subject_id"].iloc[0]
    edit_manifest(Path("cards"), lambda rows: [row.update(split_group=subject) for row in rows[:2]])
    assert hldata.verify("cards")
    assert [finding.culprit for finding in hldata.verify(["cards", "drawn"]).findings] == [subject]


def test_a_drawn_subject_keeps_its_pin_when_the_release_grows():
    subject = hldata.open("drawn").samples["subject_id"][0]
    describe("drawn", "subject,split", f"{subject},validation")
    for count in (5, 6):
        assert hldata.synth(out="drawn", count=count).splits["val"] == 3
    assert stored_splits("drawn")[:3] == ["val"] * 3


def test_columns_reach_filters_loaders_and_all_that_is_derived():
    from torch.utils.data import DataLoader

    describe("cards", "folder,setting,source", "outdoor,Outdoor,Street")
    batch = next(iter(DataLoader(hldata.open("cards").dataset(), batch_size=6)))
    assert (batch["setting"], batch["source"][3:5]) == ([""] * 4 + ["Outdoor"] * 2, ["DCIM", "Street"])
    assert len(hldata.open("cards").dataset(where={"Setting": "outdoor"})) == 2
    with pytest.raises(hldata.HldataError, match=r"No sample has the setting 'outside'\. There are: Outdoor"):
        hldata.subset("cards", "some", where="setting=outside")
    assert hldata.subset("cards", "some", where="setting=outdoor").samples == 2
    hldata.synth("some", "blurred", size="96x64")
    assert list(hldata.open("blurred").samples["setting"]) == ["Outdoor"] * 6
    scores = hldata.evaluate("cards", outputs="cards/input", on="all", ocr="off")
    assert (scores["by"]["setting"]["Outdoor"]["samples"], set(scores["by"]["source"])) == (2, {"DCIM", "Street"})


def test_values_are_set_without_harm_to_the_sheet():
    describe("cards", "Shoot of May;", "folder;setting;_who", "indoor;inside;Ada")
    scene = column("scene_id")[0]
    assert (
        set_facts(Path("cards"), {scene: {"Light source": "=lamp", "split": "val"}}).values[scene]["light_source"]
        == "=lamp"
    )
    text = Path("cards/scenes.csv").read_text()
    assert text.startswith("Shoot of May;\nfolder;setting;_who;") and "inside;Ada" in text and "'=lamp" in text
    with pytest.raises(hldata.HldataError, match="must share a split"):
        set_facts(Path("cards"), {FIRST: {"split": "test"}})
    assert Path("cards/scenes.csv").read_text() == text
    set_facts(Path("cards"), {scene: {"light_source": None, "split": None}})
    assert scene not in Path("cards/scenes.csv").read_text()
    assert Facts.of(hldata.open("cards")).values[scene] == {"setting": "inside"}


def test_a_withdrawn_subjects_rows_go_with_it():
    describe("cards", "scene,source,transcript", "outdoor,Ada's", f"{THIRD},,Ada Obi", f"{FIRST},,Club")
    hldata.ingest("DCIM", "cards")
    hldata.withdraw("cards", subject=THIRD)
    assert not mentions(Path("cards"), "Ada") and not mentions(Path("cards"), "outdoor")
    shutil.rmtree("DCIM/outdoor")
    assert hldata.ingest("DCIM", "cards").samples == 4 and "Club" in set(hldata.open("cards").samples["transcript"])


def test_a_release_and_a_sample_show_themselves():
    import io

    import numpy as np
    from PIL import Image

    describe("cards", "scene,source", "*,<script>")
    release = hldata.open("cards")
    page = release._repr_html_()
    assert page.count("data:image/png") == 4 and "6 samples of 3 subjects" in page and "<script>" not in page
    picture = np.asarray(Image.open(io.BytesIO(release[0]._repr_png_())))
    assert (picture[:, :96] == release[0].input).all() and (picture[:, 102:198] == release[0].target).all()
    assert "glare mask" in release[0]._repr_html_()
