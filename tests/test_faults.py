"""Killed commands and workers, full disks, vanishing and damaged files, and a cluster."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

import hldata
from helpers import card, contents, save
from hldata import cli
from hldata.capture.scan import scanner
from hldata.errors import UnusableImageError
from hldata.imaging.read import decode
from hldata.outputs import locked
from hldata.parallel import Workers
from hldata.synthesis.shoot import simulate_shoot

SMALL = {"size": "96x64"}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def start(*arguments):
    """Ctrl-C is switched back on, since a job in the background inherits it as ignored."""
    code = "import signal, hldata.cli; signal.signal(signal.SIGINT, signal.default_int_handler); hldata.cli.main()"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True)


def written(out):
    return len(list((out / "input").glob("*")))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    hldata.synth(out=(out := tmp_path_factory.mktemp("unbroken")), count=150, workers=1, **SMALL)
    return contents(out)


@pytest.mark.skipif(os.name == "nt", reason="signals a process group")
@pytest.mark.parametrize("how", ["kill", "ctrl-c"])
def test_a_stopped_command_leaves_the_earlier_release_and_no_worker(tmp_path, unbroken, how):
    hldata.synth(out=(out := tmp_path / "out"), count=2, **SMALL)
    process = start("synth", "--count", 150, "--size", "96x64", "--workers", 2, "--out", out)
    wait_for(lambda: written(out) > 30)
    workers = process.children()
    process.kill() if how == "kill" else os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate(timeout=60)[1]  # It ends once no worker holds the pipe.
    assert len(workers) >= 2
    assert how == "kill" or (process.returncode == 130 and "Interrupted" in errors and "Traceback" not in errors)
    assert len(list(hldata.open(out))) == 6
    hldata.synth(out=out, count=150, **SMALL)
    assert contents(out) == unbroken


def test_dead_workers_work_is_done_again(tmp_path):
    def square(marks, number):
        if number == 7 or (number == 12 and not (marks / "died").exists()):
            (marks / "died").touch() if number == 12 else None
            os._exit(1)
        return number**2

    with Workers(2) as workers:
        results = list(workers.map(partial(square, tmp_path), range(30), "", batch=3, crashed=lambda _: "crashed"))
        assert results == ["crashed" if number == 7 else number**2 for number in range(30)]
        with pytest.raises(hldata.HldataError, match="keeps dying"):
            list(workers.map(partial(square, tmp_path), [7], ""))


def test_a_photo_that_crashes_its_decoder_is_named_and_tried_again(captured, tmp_path, monkeypatch):
    def crashing(work, frame, withdrawn, file):
        from hldata.capture.scan.reading import read_file

        return os._exit(1) if file.name == "lone/only.jpg" else read_file(work, frame, withdrawn, file)

    photos = captured.path.with_name("photos")
    with monkeypatch.context() as patch:
        patch.setattr(scanner, "read_file", crashing)
        summary = hldata.ingest(photos, tmp_path / "out", workers=2)
    assert [file.source_file for file in summary.problems if "crashed" in file.message] == ["lone/only.jpg"]
    assert (summary.samples, hldata.ingest(photos, tmp_path / "out").samples) == (2, 3)


def test_a_source_that_vanishes_is_named_and_tried_again(tmp_path, monkeypatch):
    photos = [save(tmp_path / "photos" / f"{seed}.png", card(seed)) for seed in range(2)]
    read_bytes = Path.read_bytes

    def vanishing(path):
        return read_bytes(path.with_name("gone") if path == photos[1] else path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", vanishing)
        (problem,) = hldata.synth(photos[0].parent, tmp_path / "out", **SMALL).problems
    assert (problem.source_file, problem.reason) == ("1.png", "unreadable")
    assert hldata.synth(photos[0].parent, tmp_path / "out", **SMALL).samples == 6


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
@pytest.mark.parametrize("writes", [0, 7, 14])
def test_a_disk_that_fails_gives_a_message_and_loses_nothing(tmp_path, monkeypatch, capsys, code, writes):
    hldata.synth(out=tmp_path, count=2, **SMALL)
    before, write_bytes, left = contents(tmp_path), Path.write_bytes, iter(range(writes))

    def failing(path, data):
        if next(left, None) is None:
            write_bytes(path, data[:9])
            raise OSError(code, os.strerror(code))
        return write_bytes(path, data)

    monkeypatch.setattr(Path, "write_bytes", failing)
    monkeypatch.setattr(sys, "argv", ["hldata", "synth", "--count", "3", "--size", "96x64", "--out", str(tmp_path)])
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert os.strerror(code) in capsys.readouterr().err
    assert before.items() <= contents(tmp_path).items()


def test_every_writer_keeps_others_out(drawn, tmp_path):
    commands = (
        partial(hldata.export, format="hf"),
        partial(hldata.audit, count=1),
        partial(hldata.train_baseline, steps=1, ocr="off"),
        hldata.subset,
    )
    for command in commands:
        with locked(tmp_path), pytest.raises(hldata.HldataError, match="Another hldata"):
            command(drawn.path, tmp_path)


def test_synth_reuses_only_what_is_unchanged(tmp_path):
    photo, out = save(tmp_path / "photos" / "a.png", card()), tmp_path / "out"

    def rewrites(**options):
        before = (out / "release.json").stat().st_mtime_ns
        assert hldata.synth(photo.parent, out, **SMALL | options).samples
        return (out / "release.json").stat().st_mtime_ns != before

    hldata.synth(photo.parent, out, **SMALL)
    assert [rewrites(workers=1), rewrites(sigma=2), rewrites(sigma=2), rewrites()] == [False, True, False, False]
    next((out / "input").iterdir()).write_bytes(b"damaged")
    assert rewrites() and hldata.verify(out)
    save(tmp_path / "photos" / "b.png", card(1))
    assert rewrites()


def damaged(data, rng, count):
    """Copies that are cut short, or have a few bytes changed."""
    for number in range(count):
        altered = np.frombuffer(data, np.uint8).copy()
        places = rng.integers(min(len(data), 200) if number % 4 == 1 else len(data), size=rng.integers(1, 4))
        altered[places] = rng.integers(256, size=len(places))
        yield data[: rng.integers(len(data))] if number % 4 == 0 else altered.tobytes()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tiff", ".bmp", ".avif", ".heic"])
def test_damaged_images_decode_or_are_refused(tmp_path, suffix):
    import pillow_heif

    pillow_heif.register_heif_opener()
    Image.fromarray(card(size=(96, 64))).save(path := tmp_path / f"a{suffix}")
    refused = 0
    for data in damaged(path.read_bytes(), np.random.default_rng(0), 80):
        try:
            pixels = decode(data, suffix).pixels
            assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)
        except UnusableImageError:
            refused += 1
    assert refused >= 18


@pytest.mark.parametrize("name", ["manifest.parquet", "files.parquet", "release.json", "decisions.csv"])
def test_damaged_tables_give_only_clear_errors(tmp_path, name):
    hldata.synth(out=(out := tmp_path / "out"), count=1, size="48x32")
    (out / "decisions.csv").write_text(f"source_file,decision\n{hldata.open(out).samples['id'][0]},reject\n")
    sound = (out / name).read_bytes()
    for data in damaged(sound, np.random.default_rng(0), 60):
        (out / name).write_bytes(data)
        with suppress(hldata.HldataError):
            verified = hldata.verify(out)
            assert data == sound or not name.endswith("parquet") or not verified
        for command in (partial(hldata.export, format="hf"), hldata.subset):
            shutil.rmtree(tmp_path / "copy", ignore_errors=True)
            with suppress(hldata.HldataError):
                command(out, tmp_path / "copy")


def test_a_cluster_writes_the_same_bytes_even_if_a_worker_is_killed(tmp_path, unbroken, monkeypatch):
    from distributed import Client, LocalCluster

    simulate_shoot(tmp_path / "shoot", 2, size=(256, 192))
    hldata.ingest(tmp_path / "shoot", tmp_path / "local", **SMALL)
    options = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2, "threads_per_worker": 1}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        monkeypatch.chdir(tmp_path)  # The workers' working folder is another.
        hldata.ingest("shoot", "spread", scheduler=cluster.scheduler_address, **SMALL)
        assert contents(tmp_path / "spread") == contents(tmp_path / "local")

        victim, out = next(iter(client.run(os.getpid).values())), tmp_path / "drawn"
        process = start(
            "synth", "--count", 150, "--size", "96x64", "--scheduler", cluster.scheduler_address, "--out", out
        )
        wait_for(lambda: written(out) > 30)
        psutil.Process(victim).kill()
        assert written(out) < 450
        assert process.communicate(timeout=120) and process.returncode == 0
    assert contents(out) == unbroken


def test_few_tasks_are_in_flight(tmp_path):
    with Workers(2) as workers:
        results = workers.map(lambda number: (tmp_path / str(number)).touch(), range(1000), "")
        next(results)
        time.sleep(0.3)
        assert 1 <= len(list(tmp_path.iterdir())) <= 9
        results.close()
