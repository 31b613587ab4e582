import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

import hldata
from helpers import card, contents, save, shoot, surface
from hldata.baseline.corpus import load_corpus
from hldata.baseline.feed import Feed
from hldata.baseline.model import Model
from hldata.baseline.ocr import Reader, recall, words_of
from hldata.baseline.verdict import Check, check_pairs, decide
from hldata.imaging.metrics import psnr
from hldata.parallel.threads import in_threads
from hldata_restoration.learner import Learner
from hldata_restoration.recipe import PRESETS, choose_recipe, known_recipes


def train(releases, out, **options):
    return hldata.train_baseline(releases, out, **{"steps": 4, "ocr": "off", "device": "cpu"} | options)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    out = tmp_path_factory.mktemp("small") / "small"
    hldata.synth(out=out, count=3, size="96x64", split="1,0,0", seed=5, workers=1)
    return out


@pytest.fixture(scope="module")
def run(tmp_path_factory, drawn):
    out = tmp_path_factory.mktemp("trained") / "run"
    train(drawn.path, out, steps=6)
    return out


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    root = tmp_path_factory.mktemp("unlabelled")
    for n, gain in enumerate((0.5, 1.0)):
        save(root / f"photos/card/{n}.png", shoot(card(size=(384, 288)), glare=(0.2 + 0.6 * n, 0.3, 0.06), gain=gain))
    save(root / "photos/lone.png", surface(1, (384, 288)))
    hldata.ingest(root / "photos", root / "out", size="192x128", split="1,0,0", workers=1)
    return root / "out"


def test_training_learns_to_undo_blur(tmp_path):
    for n in range(10):
        save(tmp_path / f"set/gt/{n}.png", clean := surface(n, (128, 96)))
        save(tmp_path / f"set/input/{n}.png", clean)
    hldata.synth(tmp_path / "set", tmp_path / "out", size="128x96", sigma=1, split="0.7,0,0.3")
    metrics = train(tmp_path / "out", tmp_path / "run", steps=120)
    assert metrics["psnr_gain_db"] > 0.3
    assert metrics["verdict"] == "inconclusive" and "Too little held-out data" in metrics["reason"]


def test_a_run_is_scored_beside_its_input_and_evaluate_agrees(drawn, run):
    metrics = json.loads((run / "metrics.json").read_text())
    held_out = [images for images, split in zip(drawn, drawn.samples["split"], strict=True) if split == "test"]
    figure = metrics["scores"]["overall"]["psnr"]
    assert figure["input"] == pytest.approx(np.mean([psnr(each.input, each.target) for each in held_out]))
    assert metrics["psnr_gain_db"] == pytest.approx(figure["output"] - figure["input"])
    assert figure["interval"][0] < metrics["psnr_gain_db"] < figure["interval"][1]
    assert hldata.evaluate(drawn.path, run=run, ocr="off")["psnr_gain_db"] == pytest.approx(metrics["psnr_gain_db"])
    assert "Worst cases" in (run / "report.html").read_text()


def test_evaluate_takes_any_methods_outputs(drawn, tmp_path):
    for row, images in zip(drawn.samples.itertuples(), drawn, strict=True):
        save(tmp_path / (row.input if row.Index % 2 else f"{row.id}.png"), images.target ^ 1)
    scores = hldata.evaluate(drawn.path, outputs=tmp_path, ocr="off", on="all")
    assert scores["overall"]["psnr"]["output"] == pytest.approx(20 * np.log10(255))
    (tmp_path / f"{drawn.samples['id'][0]}.png").unlink()
    with pytest.raises(hldata.HldataError, match="lacks 1 of the 48 outputs"):
        hldata.evaluate(drawn.path, outputs=tmp_path, on="all")


def test_without_held_out_data_it_still_trains(small, tmp_path):
    metrics = train(small, tmp_path / "run", model="hafnet")
    assert (metrics["verdict"], metrics["psnr_gain_db"], metrics["training"]["steps"]) == ("inconclusive", None, 4)
    assert load_file(tmp_path / "run/model.safetensors")["to_rgb.1.weight"].abs().max() > 0


def test_an_interrupted_run_resumes_to_the_same_weights(small, unlabelled, tmp_path, monkeypatch):
    whole = train([small, unlabelled], tmp_path / "whole", steps=8)
    assert whole["training"]["stage_two_from"] == 6 and whole["training"]["losses"][-1]["consistency"] > 0
    step, calls = Learner.step, iter(range(100))

    def interrupted(*arguments, **options):
        if next(calls) == 5:
            raise KeyboardInterrupt
        return step(*arguments, **options)

    monkeypatch.setattr(Learner, "step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train([small, unlabelled], tmp_path / "cut", steps=8)
    train([small, unlabelled], tmp_path / "cut", steps=8)
    assert next(calls) == 9
    assert (tmp_path / "cut/model.safetensors").read_bytes() == (tmp_path / "whole/model.safetensors").read_bytes()
    with pytest.raises(hldata.HldataError, match="other data or settings"):
        train(small, tmp_path / "cut", seed=1)


def test_an_overview_takes_out_glare_that_no_crop_sees_whole():
    class SeesOnlySmall(torch.nn.Conv2d):
        overview = 128 * 88

        def forward(self, image):
            return [image - self.levels / 255 * (image.shape[-1] < 512)]

    network, image = SeesOnlySmall(1, 1, 1), np.full((352, 512, 3), 200, np.uint8)
    for network.levels, expected in ((100, 120), (2, 200)):
        assert np.unique(Model(network)(image)).tolist() == [expected]


@pytest.fixture
def first_layer(tmp_path):
    weights = {"features.0.weight": torch.randn(64, 3, 3, 3), "features.0.bias": torch.zeros(64)}
    save_file(weights, tmp_path / "vgg.safetensors")
    return str(tmp_path / "vgg.safetensors")


def test_a_stored_run_resumes_with_its_own_recipe_and_any_batch(small, first_layer, tmp_path, monkeypatch):
    options = {"model": "hafnet", "preset": "paper", "vgg": first_layer}
    with monkeypatch.context() as then:
        then.setitem(PRESETS, ("hafnet", "paper"), known_recipes("hafnet", "paper")[-1])
        train(small, tmp_path / "run", steps=1, **options)
    training = train(small, tmp_path / "run", steps=2, batch=4, **options)["training"]
    assert (training["steps"], training["recipe"]["vgg_blocks"], training["images_at_once"]) == (2, 1, 4)
    with pytest.raises(hldata.HldataError, match="up to relu5_1"):
        train(small, tmp_path / "new", **options)


def test_a_run_resumes_with_its_own_preset_where_the_device_has_another(small, first_layer, tmp_path):
    train(small, tmp_path / "run", steps=1, preset="paper", vgg=first_layer)
    training = train(small, tmp_path / "run", steps=2, vgg=first_layer)["training"]
    assert (training["preset"], training["steps"]) == ("paper", 2)


def test_a_run_starts_from_another_and_inherits_what_that_has_seen(drawn, run, small, tmp_path):
    metrics = train(drawn.path, tmp_path / "again", steps=1, init=run)
    figure, before = metrics["scores"]["overall"]["psnr"], json.loads((run / "metrics.json").read_text())
    assert figure["start"] == pytest.approx(before["scores"]["overall"]["psnr"]["output"])
    assert figure["over_start"]["gain"] == pytest.approx(figure["output"] - figure["start"])
    assert "Against the starting network" in (tmp_path / "again/report.html").read_text()

    train(small, tmp_path / "onward", steps=1, init=run, seed=1)
    first, then = (load_file(each / "model.safetensors")["stems.0.three.weight"] for each in (run, tmp_path / "onward"))
    assert 0 < (first - then).abs().max() < 1e-3
    with pytest.raises(hldata.HldataError, match="other data or settings"):
        train(small, tmp_path / "onward", seed=1)
    with pytest.raises(hldata.HldataError, match="Give --model dcp"):
        train(small, tmp_path / "other", init=run, model="hafnet")
    with pytest.raises(hldata.HldataError, match="both name"):
        train(drawn.path, run, init=run)

    hldata.synth(out=tmp_path / "new", count=1, size="96x64", split="1,0,0", seed=77, workers=1)
    train(tmp_path / "new", tmp_path / "third", steps=1, init=tmp_path / "onward")
    hldata.synth(out=tmp_path / "seen", count=3, size="96x64", split="0,0,1", seed=5, workers=1)
    with pytest.raises(hldata.HldataError, match=r"not held out\. Give --init"):
        train([tmp_path / "new", tmp_path / "seen"], tmp_path / "leaky", init=tmp_path / "third")


def test_threads_restore_as_one_does(run, monkeypatch):
    photos = [surface(n, (900, 40) if n else (200, 160)) for n in range(3)]
    monkeypatch.setattr("loky.cpu_count", lambda: 1)
    expected = list(map(Model.load(run, "cpu"), photos))
    monkeypatch.setattr("loky.cpu_count", lambda: 3)
    assert all(map(np.array_equal, in_threads(Model.load(run, "cpu"), photos), expected))


def test_paper_preset_has_all_four_losses(small, first_layer, tmp_path):
    losses = train(small, tmp_path / "run", preset="paper", steps=2, vgg=first_layer)["training"]["losses"][0]
    assert min(losses[name] for name in ("colour", "dark", "feature", "adversarial", "critic")) > 0
    with pytest.raises(hldata.HldataError, match="must be a safetensors file"):
        train(small, tmp_path / "other", preset="paper", vgg=str(tmp_path / "missing.safetensors"))


def test_two_processes_train_together(small, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    command = [
        "-m",
        "hldata",
        "train-baseline",
        small,
        "--out",
        tmp_path / "run",
        "--steps",
        "3",
        "--ocr",
        "off",
        "--json",
    ]
    result = subprocess.run([*launch, *command, "--device", "cpu"], capture_output=True, text=True, timeout=180)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["training"]["processes"] == 2


def test_a_non_finite_loss_stops_clearly(small, tmp_path, monkeypatch):
    monkeypatch.setattr("hldata_restoration.losses.psnr_loss", lambda a, b: (a - b).mean() / 0)
    with pytest.raises(hldata.HldataError, match="stopped being finite"):
        train(small, tmp_path / "run")


def test_leaks_and_foreign_folders_are_refused(small, tmp_path):
    hldata.synth(out=tmp_path / "leaky", count=1, size="96x64", split="0,0,1", seed=5)
    with pytest.raises(hldata.HldataError, match=r"is in train of .*small and in test of .*leaky"):
        train([small, tmp_path / "leaky"], tmp_path / "run")
    with pytest.raises(hldata.HldataError, match="no labelled pair"):
        train(tmp_path / "leaky", tmp_path / "run")
    with pytest.raises(hldata.HldataError, match="holds other files"):
        train(small, tmp_path)


def test_batches_are_reproducible_aligned_and_without_black_corners(small, unlabelled, tmp_path):
    samples = load_corpus([small, unlabelled])
    samples["input"] = samples["target"].fillna(samples["input"])
    feed, again = (Feed(samples, choose_recipe("dcp", "paper"), tmp_path, 0) for _ in range(2))
    batches = [feed.batch(index, views=True) for index in range(6)]
    assert torch.equal(again.batch(5, views=True).views, batches[5].views)
    assert len({batch.inputs.numpy().tobytes() for batch in batches}) == 6
    assert all(torch.equal(batch.inputs, batch.targets) and batch.inputs.amax(-1).min() > 0 for batch in batches)
    levelled = [(batch.views * batch.gains).chunk(2) for batch in batches]
    gaps = [
        (a - b).abs().median()
        for (first, second), batch in zip(levelled, batches, strict=True)
        for a, b, gain in zip(first, second, batch.gains, strict=False)
        if (gain != 1).any()
    ]
    assert gaps and max(gaps) < 4


@pytest.mark.parametrize("fault", [None, "mismatched", "misaligned", "tone"])
def test_flawed_twins_fail_with_their_cause(drawn, tmp_path, fault):
    twin = hldata.open(shutil.copytree(drawn.path, tmp_path / "twin"))
    names, rng = twin.samples["target"].unique(), np.random.default_rng(0)
    targets = [twin.image(name) for name in names]
    for n, (name, target) in enumerate(zip(names, targets, strict=True)):
        toned = np.clip(target * rng.uniform(0.85, 1.15, 3), 0, 255).astype(np.uint8)
        save(
            twin.path / name,
            {None: target, "mismatched": targets[n - 1], "misaligned": np.roll(target, 2, 1), "tone": toned}[fault],
        )
    checks = check_pairs(load_corpus([twin.path]))
    assert [check.name for check in checks if not check.passed] == ([fault] if fault else [])
    verdict, reason = decide(checks, [], 8, 1000, {"gain": 2, "interval": [1, 3]})
    assert (verdict, (fault or "sound") in reason) == ("fail" if fault else "pass", True)


def test_the_network_is_judged_only_on_enough_evidence():
    harm, clear = [Check("clean", "", 20, 27, False, "It harms clean images.")], {"gain": 2, "interval": [1, 3]}
    assert decide([], harm, 8, 1000, clear) == ("fail", "It harms clean images.")
    assert decide([], harm, 8, 10, clear)[0] == decide([], harm, 4, 1000, clear)[0] == "inconclusive"
    assert decide([], [], 8, 1000, {"gain": 1, "interval": [-1, 3]})[0] == "inconclusive"


def test_ocr_reads_drawn_words(tmp_path):
    assert recall(words_of(["Total: 12.50", "名"]), words_of(["TOTAL 12.50 due", "名片"])) == 4 / 6
    hldata.synth(out=tmp_path / "out", count=2, sigma=5)
    release, reader = hldata.open(tmp_path / "out"), Reader()
    truth = words_of(word["text"] for word in release.samples["words"][1])
    assert recall(reader(release[1].target), truth) > 0.8 > recall(reader(release[1].input), truth)


def test_restore_mirrors_folders_and_overwrites_nothing(run, tmp_path):
    sizes = {"a.jpg": (40, 30), "A.png": (41, 30), "sub/a.jpg": (1500, 200), "b.c.png": (1, 1)}
    for name, size in sizes.items():
        save(tmp_path / "photos" / name, card(size=size))
    (tmp_path / "photos/broken.jpg").write_bytes(b"no")
    mine = save(tmp_path / "out/b.c.png", card()).read_bytes()
    result = hldata.restore(tmp_path / "photos", run, tmp_path / "out")
    assert {name: Image.open(path).size for name, path in result.written.items()} == sizes
    assert set(contents(tmp_path / "out")) == {"a.jpg.png", "A.png.png", "sub/a.png", "b.c.png", "b.c_.png"}
    assert (list(result.failed), contents(tmp_path / "out")["b.c.png"]) == (["broken.jpg"], mine)
    assert psnr(np.asarray(Image.open(result.written["sub/a.jpg"])), card(size=(1500, 200))) > 28


def test_names_stay_text_in_the_page(tmp_path):
    source = save(tmp_path / "<b>set" / "<img onerror=x>.png", surface(0, (128, 96))).parent
    hldata.synth(source, tmp_path / "<i>out", size="96x64", split="1,0,0")
    train(tmp_path / "<i>out", tmp_path / "run", steps=1)
    page = (tmp_path / "run/report.html").read_text()
    assert "&lt;img onerror=x&gt;" in page and not any(tag in page for tag in ("<img onerror", "<b>set", "<i>"))
