import os
import shutil
import subprocess
import sys
from pathlib import Path

from helpers import card, save, shoot

ROOT = Path(__file__).parents[1]
OFFLINE = """
import socket, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit("network"))
import hldata, hldata_restoration
from hldata.report.review.app import create_app
assert all("site" in module.__file__.replace("\\\\", "/").split("/") for module in (hldata, hldata_restoration))
hldata.ingest("photos", "captured", size="96x64", split="1,0,0", workers=1)
hldata.synth(out="drawn", count=2, size="96x64", split="0,0,1", workers=1)
hldata.export("drawn", "export", format="hf")
assert create_app(hldata.open("drawn")).test_client().get("/static/review.js").status_code == 200
from hldata.workflows.recipe import Path, find_recipe
assert all(find_recipe(Path(name))[0].parent.name == "hldata_pipelines" for name in sys.argv[1:])
assert "torch" not in sys.modules
print(hldata.train_baseline(["captured", "drawn"], "run", steps=1, preset="quick")["verdict"])
"""


def test_the_wheel_is_whole_and_works_without_the_network(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    for name, glare in (("1", None), ("2", (0.4, 0.5))):
        save(tmp_path / f"photos/{name}.jpg", shoot(card(), glare=glare))
    recipes = [path.stem for path in ROOT.glob("pipelines/*.toml")]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    result = subprocess.run(
        [sys.executable, "-c", OFFLINE, *recipes], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.stdout == "inconclusive\n", result.stderr
