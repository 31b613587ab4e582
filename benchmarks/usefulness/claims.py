"""The paper's ablations and HAFNet, at equal steps: python benchmarks/usefulness/claims.py OUT prepare|SEED [STEPS]"""

import sys
from pathlib import Path

from common import gain, trained

import hldata
from hldata.synthesis.shoot import simulate_shoot

VARIANTS = {
    "whole": {},
    **{name: {"ablation": name} for name in ("no-self-supervision", "no-dark", "no-cbam")},
    "hafnet": {"model": "hafnet"},
}

if __name__ == "__main__":
    out = Path(sys.argv[1])
    if sys.argv[2] == "prepare":
        hldata.synth(out=out / "drawn", count=300, split="0.9,0,0.1")
        simulate_shoot(out / "shoot", 20, seed=1, shots=("highlight", "highlight", "highlight_blur"))
        hldata.ingest(out / "shoot", out / "unlabelled", split="1,0,0")
        sys.exit()
    seed, steps, drawn = int(sys.argv[2]), int((*sys.argv[3:], 500)[0]), hldata.open(out / "drawn")
    tests = [(drawn[n].input, drawn[n].target) for n in drawn.samples.index[drawn.samples["split"] == "test"]]
    for name, options in VARIANTS.items():
        model = trained([drawn.path, out / "unlabelled"], out / f"{name}-{seed}", steps=steps, seed=seed, **options)
        print(f"seed {seed}, {name:<22}{gain(model, tests):+.2f} dB on {len(tests)} pairs", flush=True)
