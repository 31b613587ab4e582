"""What ingested real pairs add to a network that has seen only drawn ones, on subjects that neither has seen.

python benchmarks/usefulness/real_pairs.py DATA OUT RUN STEPS

Every other flash subject is ingested and trained on from RUN, and the rest are scored. Then the halves swap.
"""

import sys
from pathlib import Path

from common import gain, trained
from real_glare import against_siblings

import hldata
from hldata.baseline.model import Model

AREA = 384 * 384

if __name__ == "__main__":
    data, out, run = map(Path, sys.argv[1:4])
    subjects, start = sorted((data / "flash").iterdir()), Model.load(run)
    for half in (0, 1):
        release = out / f"half-{half}"
        pairs = hldata.ingest(subjects[half::2], release, fuse=True, size="384x384", split="1,0,0").samples
        model = trained([release], out / f"run-{half}", init=run, steps=int(sys.argv[4]))
        for subject in subjects[1 - half :: 2]:
            before, after = (gain(each, against_siblings(subject, AREA, every=2)) for each in (start, model))
            print(f"{subject.name:<20} {before:+.2f} dB, and {after:+.2f} after {pairs} real pairs", flush=True)
