"""How fast the review page is in Chromium, on a release of many shots.

python benchmarks/review.py OUT [SHOTS]

A few simulated scenes are ingested at the default size, and their rows are repeated under other ids. So the tables are
as long as in a large release, and each picture is as costly to serve. It is run twice: before any decision, and with
a decision on every shot.
"""

import shutil
import subprocess
import sys
import time
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import psutil
from measure import HLDATA
from playwright.sync_api import Browser, Page, sync_playwright

import hldata
from hldata.release.identity import item_rng, stable_id
from hldata.release.ledger import read_ledger
from hldata.release.schema import MANIFEST, Sample
from hldata.release.store import changing
from hldata.synthesis.shoot import photograph, save_photo
from hldata.synthesis.surfaces.lettering import Lettering
from hldata.synthesis.surfaces.stage import draw_surface

SCENES, SHOTS = 6, ("clean", "highlight", "highlight", "blur", "highlight_blur")
PRESSES, PACE_MS = 40, 300
"""About as fast as a person culls."""

PAINTED = """const painted = async (selector, isNew) => {
  const isWhole = (images) => images.length && images.every((image) => image.complete && image.naturalWidth);
  while (!(isNew() && isWhole([...document.querySelectorAll(selector)]))) await new Promise((go) => setTimeout(go, 2));
  await new Promise((go) => requestAnimationFrame(() => setTimeout(go)));
};"""
FIRST_SCREEN = f"""{PAINTED}
window.firstScreen = painted(".card img", () => true).then(() => performance.now());"""
NEXT_SHOT = f"""async (key) => {{ {PAINTED}
  const [start, before] = [performance.now(), document.querySelector("#stage img").src];
  document.body.dispatchEvent(new KeyboardEvent("keydown", {{ key, bubbles: true }}));
  await painted("#stage img", () => document.querySelector("#stage img").src !== before);
  return performance.now() - start;
}}"""


def build(out: Path, shots: int) -> None:
    for scene in range(SCENES):
        rng = item_rng(0, "review", scene)
        surface = draw_surface(rng, (1024, 768), Lettering()).pixels
        for number, what in enumerate(SHOTS, len(SHOTS) * scene):
            (out / "photos").mkdir(parents=True, exist_ok=True)
            taken = datetime(2030, 1, 1) + timedelta(seconds=10 * number)
            save_photo(photograph(surface, what, rng), out / "photos" / f"IMG_{number:04}.JPG", taken)
    hldata.ingest(out / "photos", out / "release", workers=1)
    with changing(out / "release", "ingest") as store:
        files, samples = read_ledger(store.earlier), list(map(Sample.of, store.earlier.rows(MANIFEST)))

        def copied(row, copy: int, *ids: str):
            renamed = {
                name: stable_id(copy, getattr(row, name)) for name in (*ids, "scene_id", "subject_id", "split_group")
            }
            return replace(row, source_file=f"day{copy}/{row.source_file}", **renamed)

        for copy in range(shots // len(files)):
            store.add(
                [copied(each, copy, "id") for each in samples], [copied(each, copy, "photo_id") for each in files]
            )
        store.commit(keep=lambda _: True)


def decide_all(release: Path, *, accepted: bool) -> None:
    files = hldata.open(release).files
    names = files["source_file"][files["status"] != "rejected"] if accepted else []
    (release / "decisions.csv").write_text(
        "source_file,decision,scene\n" + "".join(f"{name},accept,\n" for name in names)
    )


def step(page: Page, key: str) -> str:
    times = []
    for _ in range(PRESSES):
        page.wait_for_timeout(PACE_MS)
        times.append(page.evaluate(NEXT_SHOT, key))
    return "median {:.0f} ms, 95% {:.0f} ms, slowest {:.0f} ms".format(*np.percentile(times, [50, 95, 100]))


def cpu_seconds(server: psutil.Process) -> np.ndarray:
    """Of the server, and of Chromium. On a busy machine these say more than the clock."""
    chromium = [each for each in psutil.Process().children(recursive=True) if "chrom" in each.name()]
    return np.array([sum(sum(each.cpu_times()[:2]) for each in group) for group in ([server], chromium)])


def measure(browser: Browser, release: Path) -> None:
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(FIRST_SCREEN)
    start = time.perf_counter()
    server = psutil.Popen([*HLDATA, "review", str(release), "--headless"], stdout=subprocess.PIPE, text=True)

    spent = cpu_seconds(server)

    def say(what: str, figure: str, repeats: int = 1) -> None:
        nonlocal spent
        before, spent = spent, cpu_seconds(server)
        cpu = "CPU: server {:.0f} ms, Chromium {:.0f} ms".format(*1000 * (spent - before) / repeats)
        print(f"  {what:<28}{figure:<44}{cpu}", flush=True)

    try:
        address = server.stdout.readline().split()[2]
        say("command, to its address", f"{time.perf_counter() - start:.2f} s")
        page.goto(address)
        say("first screen, all pictures", f"{page.evaluate('window.firstScreen'):.0f} ms")
        page.keyboard.press("Enter")
        page.wait_for_selector("#stage img")
        say("next shot", step(page, "ArrowRight"), PRESSES)
        say("reject, to the next shot", step(page, "r"), PRESSES)
        start = time.perf_counter()
        page.get_by_text("Saved", exact=True).wait_for()
        say("last decision, to its save", f"{1000 * (time.perf_counter() - start):.0f} ms")
        page.close()
    finally:
        server.terminate()
        server.wait()


if __name__ == "__main__":
    folder, size = Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 15000
    if not (folder / "release").exists():
        build(folder, size)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for is_decided in (False, True):
            decide_all(folder / "release", accepted=is_decided)
            print(f"{len(hldata.open(folder / 'release').files):,} shots, {'all' if is_decided else 'none'} decided")
            measure(chromium, folder / "release")
