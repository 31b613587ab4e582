import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import hldata
from helpers import contents, decide, describe, placed, poster, save, shoot
from hldata.cli import main
from hldata.release.info import Source
from hldata.release.licences import check_licence

pytestmark = pytest.mark.usefixtures("cards")
BOTH = ["cards", "drawn"]


def test_a_merge_keeps_ids_splits_and_pixels():
    hldata.subset("cards", "some", pairs=3)
    assert hldata.merge([*BOTH, "some"], "all").samples == 18
    assert placed("all") == placed("cards") | placed("drawn") and hldata.verify(["all", *BOTH])
    merged = hldata.open("all")
    assert (merged[17].input == hldata.replay(merged, merged.samples["id"][17])).all()
    assert [(each["name"], each["licence"]) for each in merged.info["sources"]] == [
        ("DCIM", None),
        ("drawn", "CC0-1.0"),
    ]


def test_counts_are_exact_and_only_grow():
    takes = ["Source=dcim; pairs=3", {"source": "drawn", "split": "Training", "kind": "blur", "pairs": 1}]
    hldata.merge(BOTH, "few", take=takes)
    whole, few = (
        hldata.open(name).samples.query("source == 'drawn'").value_counts(["split", "kind"])
        for name in ("drawn", "few")
    )
    assert whole["train", "blur"] > 1 == few["train", "blur"] and few["test", "blur"] == whole["test", "blur"]
    assert (hldata.open("few").samples["source"] == "DCIM").sum() == 3
    hldata.merge(BOTH, "more", take="release=cards,pairs=4")
    assert placed("few").keys() < placed("more").keys()
    assert (
        "has 6 labelled samples, not 7" in hldata.merge(BOTH, "more", take="source=DCIM,pairs=7", exact=False).notes[0]
    )


@pytest.mark.parametrize(
    ("take", "message"),
    [
        ("source=DCIM,pairs=7", "source=DCIM has 6 labelled samples, not 7"),
        ("source=LSH,pairs=1", "There are: DCIM, drawn"),
        ("sorce=DCIM,pairs=1", "no column 'sorce'"),
        ("source=DCIM", "has no count"),
        ("source=DCIM,pairs=1,000", "in digits"),
        (["source=DCIM,pairs=1", "split=train,pairs=2"], "counted both"),
    ],
)
def test_a_count_that_cannot_be_met_is_refused(take, message):
    with pytest.raises(hldata.HldataError, match=message):
        hldata.merge(BOTH, "all", take=take)
    assert not Path("all").exists()


def test_leaks_and_rival_ids_are_refused():
    hldata.synth("DCIM/outdoor/IMG_0001.JPG", "held-out", split="0,0,1", size="96x64")
    with pytest.raises(hldata.HldataError, match=r"one picture is in .*(train of cards|test of held-out)"):
        hldata.merge(["cards", "held-out"], "all")
    hldata.synth(out="other", count=1, split="0.5,0,0.5", size="96x64", sigma=2)
    with pytest.raises(hldata.HldataError, match="different pictures under the id"):
        hldata.export(["drawn", "other"], "hub", format="hf")
    assert not Path("all").exists() and not Path("hub").exists()


def test_what_was_rejected_withdrawn_or_said_holds_in_the_next_merge():
    hldata.synth("cards", "blurred", size="96x64")
    hldata.merge(given := ["cards", "blurred"], "all")
    decide(Path("all"), f"{hldata.open('all').samples['id'][0]},reject")
    describe("all", "folder,made", "blurred,later")
    describe("cards", "folder,setting", "indoor,inside")
    hldata.withdraw("cards", subject="outdoor/IMG_0002.JPG")
    assert hldata.merge(given, "all").samples == 3 + 12
    samples = hldata.open("all").samples
    assert (samples["made"].count(), samples["setting"].count()) == (12, 3)
    hldata.withdraw("all", subject="indoor/IMG_0005.JPG")
    assert hldata.merge(given, "all").samples == 1 + 6 and hldata.verify("all")
    with pytest.raises(hldata.HldataError, match="made from another source"):
        hldata.merge("drawn", "all")


def test_an_older_copy_brings_back_no_rejected_sample_and_no_former_columns():
    hldata.subset("drawn", "copy")
    held_out = hldata.open("drawn").samples.query("split == 'test'")["id"]
    decide(Path("drawn"), f"{held_out.iloc[0]},reject")
    hldata.merge(given := ["copy", "drawn"], "all")
    assert placed("drawn").keys() - placed("all").keys() == {held_out.iloc[0]}
    assert hldata.evaluate(given, outputs="drawn/input", ocr="off")["overall"]["samples"] == len(held_out) - 1
    describe("drawn", "scene,source", "*,Mine")
    with pytest.raises(hldata.HldataError, match="differ in its column source"):
        hldata.merge(given, "all")
    with pytest.raises(hldata.HldataError, match="differ in its column source"):
        hldata.evaluate(given, outputs="drawn/input", ocr="off")


def test_a_sources_terms_hold_through_every_step():
    save(Path("shiq/1_D.png"), poster(77))
    save(Path("shiq/1_A.png"), shoot(poster(77), glare=(0.5, 0.5)))
    hldata.synth("shiq", "public", size="96x64")
    describe("public", "scene,source", "*,Mine")
    hldata.merge(["public", "drawn"], "all")
    hldata.synth("all", "again", size="96x64")
    for release in ("public", "all", "again"):
        with pytest.raises(hldata.HldataError, match=r"forbid commercial use: .*Research use only"):
            hldata.export(release, "hub", format="hf", licence="CC-BY-4.0")
    assert hldata.export("all", "hub", format="hf", licence="CC-BY-4.0", where="source=drawn").samples == 12


@pytest.mark.parametrize(
    ("terms", "allowed", "refused"),
    [
        (
            "Fu et al. Research use only.",
            ["CC-BY-NC-4.0", "For non-commercial research", "other"],
            ["MIT", "cc by 4.0"],
        ),
        ("CC BY-NC-SA", ["cc-by-nc-sa-4.0"], ["CC-BY-NC-4.0", "CC-BY-SA-4.0", "CC-BY-NC-ND-4.0"]),
        ("CC-BY-SA-4.0", ["CC BY-SA 4.0"], ["CC-BY-NC-SA-4.0", "CC-BY-4.0"]),
        ("CC-BY-4.0", ["CC-BY-NC-4.0", "MIT"], ["CC0-1.0", "Public domain"]),
        ("May not be redistributed.", ["other"], ["CC-BY-NC-4.0"]),
        ("Commercial use is prohibited.", ["CC-BY-NC-4.0"], ["CC-BY-4.0"]),
        ("It may not be used for any commercial purpose.", ["CC-BY-NC-4.0"], ["MIT"]),
        ("For academic purposes.", ["CC-BY-NC-4.0"], ["MIT"]),
        ("Redistribution is forbidden.", ["other"], ["CC-BY-NC-4.0"]),
        ("Do not share with third parties.", ["other"], ["CC-BY-NC-4.0"]),
        ("GPL-3.0", ["GPL-3.0"], ["MIT"]),
        ("Free for research and commercial use. No restrictions on redistribution.", ["MIT"], []),
        ("Hou et al., TASHR. See the authors' repository for its terms.", ["MIT"], []),
    ],
)
def test_which_licences_keep_a_sources_terms(terms, allowed, refused):
    for licence in allowed:
        check_licence(licence, [Source(name="it", terms=terms)])
    for licence in refused:
        with pytest.raises(hldata.HldataError, match="contradicts the terms of it"):
            check_licence(licence, [Source(name="it", terms=terms)])


def run_the_cards_commands(monkeypatch):
    """In the folder `again`, as a shell would. Returns how many there are."""
    lines = [line for line in Path("hub/README.md").read_text().splitlines() if line.startswith("    hldata ")]
    monkeypatch.chdir("again")
    for line in lines:
        words = [str(each) for word in shlex.split(line) for each in (Path().glob(word) if "*" in word else [word])]
        monkeypatch.setattr(sys, "argv", words)
        with pytest.raises(SystemExit, match="0"):
            main()
    return len(lines)


def test_the_cards_commands_draw_the_same_samples_again(monkeypatch):
    hldata.merge(BOTH, "all", take=["source=drawn,pairs=7", "source=DCIM,pairs=5"], seed=3)
    hldata.subset("all", "my few", pairs=5, where="split=train", seed=4)
    hldata.export("my few", "hub", format="folders")
    shutil.copytree("DCIM", "again/sources/cards/DCIM")
    assert run_the_cards_commands(monkeypatch) == 4 and placed("my few") == placed("../my few")
    assert contents(Path("my few/input")) == contents(Path("../my few/input"))


def test_the_lineage_tells_namesakes_apart_and_keeps_a_renamed_folder_private(monkeypatch):
    for seed, part, again in ((1, "one", "made"), (2, "two", "2/made")):
        save(Path(part, "Ada Obi/1.png"), poster(seed))
        shutil.copytree(f"{part}/Ada Obi", f"again/sources/{again}/Signs")
        hldata.synth(f"{part}/Ada Obi", f"{part}/made", size="96x64", seed=seed)
        hldata.subset(f"{part}/made", f"few-{part}", pairs=2)
    hldata.merge(["few-one", "few-two"], "all")
    describe("all", "scene,source", "*,Signs")
    hldata.export("all", "hub", format="folders")
    assert "Ada Obi" not in Path("hub/README.md").read_text()
    assert run_the_cards_commands(monkeypatch) == 5
    assert contents(Path("all/input")) == contents(Path("../all/input"))


CARD = """Authors = ["Ada Obi", "Jun <b>Li</b>"]
contact = "ada@example.org"
"Intended use" = "Research."
consent = "The owners agreed."
license = "CC-BY-4.0"
url = "https://example.org/cards"
date = "2027/03/01"
version = 1.0
citation = '''@misc{cards, author = {M\\"uller}}'''
"""


def test_the_card_says_what_the_authors_do(caplog):
    import mlcroissant

    Path("card.toml").write_text(CARD)
    describe("cards", "folder,setting", "indoor,in|side")
    assert hldata.export(BOTH, "hub", format="hf", card="card.toml").unstated == []
    card, metadata = Path("hub/README.md").read_text(), json.loads(Path("hub/croissant.json").read_text())
    for said in (
        "Ada Obi; Jun &lt;b&gt;Li",
        "Research.",
        "owners agreed",
        '{M\\"uller}',
        "in\\|side: 4",
        "| train | DCIM | 6 |",
    ):
        assert said in card
    assert (metadata["datePublished"], metadata["creator"][0]["name"]) == ("2027-03-01", "Ada Obi")
    assert not mlcroissant.Dataset("hub/croissant.json").metadata.ctx.issues.warnings
    Path("card.toml").write_text(CARD.replace("2027/03/01", "01/03/2027"))
    with pytest.raises(hldata.HldataError, match="'date' can't be '01/03/2027'"):
        hldata.export(BOTH, "hub", format="hf", card="card.toml")


@pytest.mark.parametrize("form", ["webdataset", "folders"])
def test_datasets_finds_the_splits_and_columns(form, captured, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    describe("cards", "folder,split,setting", "outdoor,val,outside")
    hldata.export(given := [*BOTH, captured.path], "hub", format=form)
    pairs, unlabelled = (datasets.load_dataset("./hub", name, cache_dir="cache") for name in (None, "unlabelled"))
    drawn = hldata.open("drawn").samples["split"].value_counts()
    assert pairs.num_rows == {"train": 4 + drawn["train"] + 2, "validation": 2, "test": drawn["test"]}
    assert unlabelled.num_rows == {"train": 1} and not any("target" in name for name in unlabelled["train"].features)
    for split, release, has_words in (("validation", given[0], False), ("test", given[1], True)):
        sample = {name.removesuffix(".png"): value for name, value in pairs[split][0].items()}
        row = sample.get("json", sample)
        assert (row["setting"], row["words"] is not None) == (None if has_words else "outside", has_words)
        assert sample["target"].tobytes() == hldata.open(release)[row["id"]].target.tobytes()
