import loky
import pytest

import hldata


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    """Small jobs finish before a pool has started. Tests of the pool ask for their workers."""
    monkeypatch.setattr(loky, "cpu_count", lambda: 1)


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    out = tmp_path_factory.mktemp("shared") / "drawn"
    hldata.synth(out=out, count=16, size="256x176", split="0.4,0.1,0.5", workers=1)
    return hldata.open(out)
