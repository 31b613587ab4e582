import re

import numpy as np
import pytest

from helpers import card, save, shoot
from hldata import HldataError
from hldata.sources.detect import find_dataset
from hldata.sources.walk import walk_all

SMALL = card(size=(64, 48))


def tree(root, names):
    for name in names:
        save(root / name, SMALL)
    return root


def pairs(dataset):
    return {(item.input.name, item.target.name, item.mask and item.mask.name) for item in dataset.items}


@pytest.mark.parametrize(
    ("layout", "pair", "others"),
    [
        ("folders", ("input/1.png", "target/1.png", "mask/1.png"), []),
        ("folders", ("Light/a b.JPG", "GT/a b.png", None), []),
        ("folders", ("set/train_lq/x/1.png", "set/train_hq/x/1.png", None), []),
        ("folders", ("trainA/1.png", "trainB/1.png", None), []),
        ("folders", ("input/1_in.png", "gt/1_gt.png", None), []),
        ("folders", ("Original/rect_2.jpg.bmp", "GroundTruth/rect_2.jpg", None), []),
        ("folders", ("highlight/1.png", "highlight_free/1.png", "mask/1.png"), []),
        ("folders", ("test/Specular/1.png", "test/no-specular/1.png", "test/specular_mask/1.png"), []),
        ("suffix", ("pear.png", "pear_gt.png", "pear_mask.png"), []),
        ("prefix", ("input_0.png", "gt_0.png", None), []),
        ("shiq", ("test/00001_A.png", "test/00001_D.png", "test/00001_T.png"), ["test/00001_S.png"]),
        (
            "sshr",
            ("train/000001/0001_i.jpg", "train/000001/0001_d.jpg", None),
            [f"train/000001/0001_{n}.jpg" for n in ("a", "s", "r", "d_tc", "m")],
        ),
        ("psd", ("spec/1.png", "nospec/1.png", None), []),
        ("psd", ("PSD_Train/PSD_Train_specular/1.png", "PSD_Train/PSD_train_diffuse/1.png", None), []),
        ("psd", ("g/group-0001-idx-02.png", "g/group-0001-idx-01.png", None), ["g/group-0001-idx-07.png"]),
        ("dochighlight", ("train/7_in.jpg", "train/7_gt.png", None), []),
    ],
)
def test_layouts_are_detected(tmp_path, layout, pair, others):
    dataset = find_dataset(tree(tmp_path, [*filter(None, pair), *others]))
    assert (dataset.layout, pairs(dataset)) == (layout, {pair})
    assert {record.reason for record in dataset.unused} <= {"ignored"}


def test_pairs_are_made_by_key_and_orphans_named(tmp_path):
    dataset = find_dataset(
        tree(tmp_path, [f"input/{n}.png" for n in (1, 2, 10)] + [f"gt/{n}.png" for n in (1, 10, 11)])
    )
    assert pairs(dataset) == {(f"input/{n}.png", f"gt/{n}.png", None) for n in (1, 10)}
    assert {(each.source_file, each.reason) for each in dataset.unused} == {
        ("input/2.png", "no_partner"),
        ("gt/11.png", "no_partner"),
    }


@pytest.mark.parametrize(("panel", "layout"), [((512, 512), "sd1"), ((48, 48), "strips"), ((64, 48), "strips")])
def test_strips_are_told_from_wide_photos(tmp_path, panel, layout):
    clean = card(size=panel)
    save(tmp_path / "a" / "deep" / "1.png", np.hstack([clean, shoot(clean, glare=(0.5, 0.5)), np.zeros_like(clean)]))
    save(tmp_path / "b" / "1.png", card(size=(3 * panel[0], 48)))
    assert [find_dataset(tmp_path / name).layout for name in "ab"] == [layout, "clean"]
    assert find_dataset(tmp_path / "a", "LSH").name == "LSH"


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["input/1.png", "gt/1.png", "a.png", "a_gt.png"], "Two layouts fit"),
        (["shiny/1.png", "shiny/2.png", "matt/1.png", "matt/2.png"], "looks like pairs"),
        (["1_x.png", "1_y.png", "2_x.png", "2_y.png"], "looks like pairs"),
        (["input/1.png", "gt/2.png"], "looks like pairs"),
        (["a.png", "a_gt.png", *(f"{n}.png" for n in range(9))], "--layout clean"),
    ],
)
def test_doubt_is_a_question_not_a_guess(tmp_path, names, message):
    with pytest.raises(HldataError, match=message):
        find_dataset(tree(tmp_path, names))


@pytest.mark.parametrize("layout", ["rd", "lsh"])
def test_unconfirmed_layouts_take_folders_and_never_cut_photos_into_strips(tmp_path, layout):
    names = ("highlight/1.png", "highlight_free/1.png", "mask/1.png")
    assert pairs(find_dataset(tree(tmp_path / "a", names), layout)) == {names}
    with pytest.raises(HldataError, match="holds no pairs"):
        find_dataset(tree(tmp_path / "b", ["1.png", "2.png"]), layout)


@pytest.mark.parametrize("names", [("on/{}.png", "off/{}.png", "where/{}.png"), ("{}-y.png", "{}-x.png", "{}-z.png")])
def test_the_suggested_layout_file_pairs_the_files(tmp_path, names):
    for n in range(2):
        for name, image in zip(names, (shoot(SMALL, glare=(0.5, 0.5)), SMALL, SMALL // 9), strict=True):
            save(tmp_path / "set" / name.format(n), image)
    with pytest.raises(HldataError, match=r"It holds:\n.* images, such as") as refusal:
        find_dataset(tmp_path / "set")
    (layout := tmp_path / "layout.toml").write_text("\n".join(re.findall(r".* = .*", str(refusal.value))))
    expected = {tuple(name.format(n) for name in names) for n in range(2)}
    assert pairs(find_dataset(tmp_path / "set", str(layout))) == expected


def test_a_users_own_layout(tmp_path):
    root = tree(tmp_path / "set", ["shiny/p1-lit.png", "matt/p1.png"])
    (layout := tmp_path / "mine.toml").write_text(
        '\ufeffterms = "CC0"\ninput = "shiny/{key}-lit"\ntarget = ["matt/{key}"]'
    )
    dataset = find_dataset(root, str(layout))
    assert (pairs(dataset), dataset.terms) == ({("shiny/p1-lit.png", "matt/p1.png", None)}, "CC0")
    for text, message in (('inptu = "a"', "inptu"), ('input = "{a|b"\ntarget = "c"', "braces"), ("input =", "TOML")):
        layout.write_text(text)
        with pytest.raises(HldataError, match=message):
            find_dataset(root, str(layout))
    with pytest.raises(HldataError, match=r"(?s)expected inputs like \{key\}_A.*matt/: 1 image, such as matt/p1"):
        find_dataset(root, "shiq")


@pytest.mark.parametrize(
    ("folders", "splits", "carved"),
    [
        (["train", "val"], ["train", "test"], True),
        (["Test", "train", "val"], ["test", "train", "val"], False),
        (["train"], [None], False),
    ],
)
def test_source_splits(tmp_path, folders, splits, carved):
    dataset = find_dataset(tree(tmp_path, [f"{folder}/1.png" for folder in folders]))
    assert ([item.split for item in dataset.items], dataset.carve_val) == (splits, carved)


def test_several_sources_get_distinct_prefixes(tmp_path):
    tree(tmp_path, ["anna/DCIM/1.jpg", "ben/DCIM/1.jpg"])
    (tmp_path / "ben/DCIM/loop").symlink_to(tmp_path / "ben/DCIM")
    assert [file.name for file in walk_all([tmp_path / "anna/DCIM", tmp_path / "ben/DCIM"])] == [
        "anna/DCIM/1.jpg",
        "ben/DCIM/1.jpg",
    ]


def test_a_held_out_folder_given_directly_stays_held_out(tmp_path):
    assert [item.split for item in find_dataset(tree(tmp_path / "val", ["1.png", "1_gt.png"])).items] == ["test"]


def test_two_panel_strips_are_not_taken_for_clean_images(tmp_path):
    save(tmp_path / "1.png", np.hstack([card(), shoot(card(), glare=(0.5, 0.5))]))
    with pytest.raises(HldataError, match="looks like pairs"):
        find_dataset(tmp_path)
