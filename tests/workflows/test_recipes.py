from pathlib import Path

import numpy as np
import pytest
from tracing import write_random_vgg

import hldata
from helpers import run_cli, save, shoot, surface
from hldata.publish.draw import Take
from hldata.workflows.recipe import find_recipe, read_recipe

ROOT = Path(__file__).parents[2]
RECIPE = """
[defaults]
size = "96x64"

[[step]]
command = "synth"
count = 2
each.seed = [1, 2]
out = "cards-{seed}"

[[step]]
command = "verify"
releases = ["cards-1", "cards-2"]

[[step]]
command = "export"
release = "cards-1"
format = "folders"
out = "export"
"""


def statuses(recipe, **options):
    return "".join(outcome.status[0] for outcome in hldata.run(recipe, **options))


def test_only_what_changed_runs_again(tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text(RECIPE)
    assert [statuses(recipe), statuses(recipe, set={"workers": 1})] == ["dddd", "ssds"]
    next((tmp_path / "cards-1" / "input").iterdir()).unlink()
    assert statuses(recipe) == "dsds"
    assert statuses(recipe, set="count=3") == "dddd"
    assert len(list((tmp_path / "export").glob("*/input/*"))) == 9


def test_a_failed_check_stops_the_recipe(tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text(
        RECIPE.replace("each.seed = [1, 2]", 'each.split = ["1,0,0", "0,0,1"]')
        .replace("{seed}", "{split}")
        .replace("cards-1", "cards-1,0,0")
        .replace("cards-2", "cards-0,0,1")
    )
    result = run_cli("run", recipe, "--set", "workers=1")
    assert (result.returncode, "leak" in result.stdout, (tmp_path / "export").exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("count", "cuont", "step 1: There is no key 'cuont'. Did you mean 'count'"),
        ('"export"\nrel', '"exprot"\nrel', "step 3: There is no command 'exprot'. Did you mean 'export'"),
        ("[defaults]", "[default]", "Did you mean 'defaults'"),
        ('"folders"', '"zip"', "step 3: --format can't be 'zip'"),
        ('format = "folders"', "", "--format is needed"),
        ('out = "export"', "", "It needs 'out'"),
        ('out = "export"', 'out = "C:\\new"', "with / between"),
        ("-{seed}", "", "Another step writes"),
        ('release = "cards-1"', 'release = "cards-3"', "cards-3, which does not exist"),
        ("count = 2", "count 2", "not TOML"),
    ],
)
def test_mistakes_are_named_before_anything_runs(tmp_path, old, new, message):
    (recipe := tmp_path / "recipe.toml").write_text(RECIPE.replace(old, new))
    with pytest.raises(hldata.HldataError, match=message):
        hldata.run(recipe)
    assert list(tmp_path.iterdir()) == [recipe]


def test_a_recipe_as_typed_on_windows(tmp_path):
    typed = RECIPE.replace("count", "Count").replace('"folders"', '"Folders"').replace('out = "export"', "out = 'a\\b'")
    (recipe := tmp_path / "recipe.toml").write_text(typed, encoding="utf-8-sig", newline="\r\n")
    assert statuses(recipe) == "dddd"
    assert len(list((tmp_path / "a" / "b").glob("*/input/*"))) == 6


def test_the_reference_recipe_in_miniature(tmp_path):
    outcomes = hldata.run(
        ROOT / "pipelines/reference.toml", folder=tmp_path, set={"count": 4, "steps": 2, "ocr": "off"}
    )
    assert [outcome.status for outcome in outcomes] == ["done"] * 4
    published = (ROOT / "manifests/reference.sha256").read_text()
    assert all(f"target/{scene}-" in published for scene in hldata.open(outcomes[0].out).samples["scene_id"])


def test_the_papers_recipes_in_miniature(tmp_path, monkeypatch):
    sources, size = tmp_path / "sources", (192, 144)
    for seed, part in enumerate(("LSH/train", "LSH/test", "RD/train", "RD/test")):
        save(sources / part / "gt" / "1.png", clean := surface(seed, size))
        save(sources / part / "light" / "1.png", shoot(clean, glare=(0.5, 0.5)))
    clean = surface(4, (144, 144))
    save(
        sources / "SD1/test/1.png",
        np.hstack([clean, shiny := shoot(clean, glare=(0.5, 0.5)), 255 * (shiny > clean + 9.0).astype(np.uint8)]),
    )
    for seed in range(10, 26):
        save(sources / f"captured/{seed}/glare.png", shoot(surface(seed, size), gain=0.6, glare=(0.5, 0.5)))
        if seed % 4:
            save(sources / f"captured/{seed}/clean.png", shoot(surface(seed, size), gain=0.6))
    write_random_vgg(tmp_path / "vgg.safetensors", narrower=32)
    monkeypatch.chdir(tmp_path)
    short = {"steps": 1, "ocr": "off", "vgg": "vgg.safetensors"}
    outcomes = hldata.run("paper", set=short | {"size": "48x32", "pairs": 1, "unlabelled": 0, "exact": False})
    assert [outcome.command for outcome in outcomes[8:]] == ["merge", "train-baseline", "train-baseline", "compare"]
    samples = hldata.open("paper/dataset").samples
    tested = samples[samples["split"] == "test"]["source"].value_counts().to_dict()
    made = {name: len(hldata.open(f"paper/{name.lower()}-test")) for name in ("LSH", "RD", "SD1")}
    assert tested == made | {"captured": 1} and hldata.verify("paper/dataset")
    assert list(outcomes[-1].result["datasets"]) == ["LSH", "RD", "SD1", "captured", "All"]
    assert "{Dark channel} & " in Path("paper/comparison/table.tex").read_text()
    hldata.export("paper/dataset", "hub", format="hf", run="paper/dcp")
    gain = outcomes[-2].result["scores"]["by"]["source"]["SD1"]["psnr"]
    assert f"| SD1 | {made['SD1']} | {gain['input']:.2f} → {gain['output']:.2f} |" in Path("hub/README.md").read_text()

    outcomes = hldata.run(ROOT / "pipelines/paper-ablations.toml", folder=tmp_path, set=short)
    assert len({str(outcome.result["training"]["recipe"]) for outcome in outcomes[:-1]}) == 8
    assert len(outcomes[-1].result["methods"]) == 9


def test_the_papers_dataset_has_the_papers_counts(tmp_path):
    steps = {step.out.name: step.arguments for step in read_recipe(find_recipe(Path("Paper_Dataset"))[0], tmp_path, {})}
    takes = {take.name: take.pairs for take in map(Take.parse, steps["dataset"]["take"])}
    assert list(takes.values()) == [500, 100, 100, 100, 100] and takes["release=lsh-train,split=train"] == 500
    captured = [(steps[name]["pairs"], steps[name]["unlabelled"]) for name in ("captured-train", "captured-test")]
    assert captured == [(1000, 500), (200, 0)]
    with pytest.raises(hldata.HldataError, match=r"bundled recipe: .*paper-dataset"):
        hldata.run("papers")
    (tmp_path / "loop.toml").write_text('include = "loop.toml"\n[[step]]')
    with pytest.raises(hldata.HldataError, match="includes itself"):
        hldata.run(tmp_path / "loop.toml")


def test_an_audit_follows_its_release(drawn_copy, tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text('[[step]]\ncommand = "audit"\nsource = "small"\nout = "audit"')
    hldata.subset(drawn_copy.path, tmp_path / "small", pairs=2)
    assert statuses(recipe) + statuses(recipe) == "ds"
    next((tmp_path / "small" / "input").iterdir()).unlink()
    assert statuses(recipe) + statuses(recipe) == "dd"
    with pytest.raises(hldata.HldataError, match="takes 'steps'"):
        hldata.run(recipe, set="steps=1")
