import numpy as np
import pytest

from uwabench.results import shipped, submissions
from uwadata import Dataset, Provenance


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Each test starts with no cache, in a folder of its own."""
    monkeypatch.setenv("UWABENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"


@pytest.fixture
def own_shipped(tmp_path, monkeypatch):
    monkeypatch.setattr(shipped, "FOLDER", tmp_path / "baselines")
    monkeypatch.setattr(submissions, "FOLDER", tmp_path / "entries")


@pytest.fixture(scope="session")
def toy():
    """Makes a dataset whose tap 0 holds the row's number and whose tap 30 tells its BER."""

    def make(packets=40, blocks=4, hydrophones=2, seed=0, kind="measured", **changes):
        rng = np.random.default_rng(seed)
        packet, block, hydrophone = np.indices((packets, blocks, hydrophones)).reshape(3, -1)
        level = rng.uniform(2, 6, packets)[packet] + 0.3 * rng.normal(size=len(packet))
        cir = 0.1 * (rng.normal(size=(len(packet), 64, 2)) @ [1, 1j])
        cir[:, 0], cir[:, 30] = np.arange(len(packet)) / 2**16, level
        columns = {
            "ber": rng.binomial(1000, 0.4 * np.exp(-level)) / 1000,
            "packet": packet,
            "block": block,
            "hydrophone": hydrophone,
            "time_s": 900.0 * packet + 0.44 * block,
            "sample_rate_hz": 6000,
            "n_bits": 1000,
            "conditions": {"level": level},
        }
        return Dataset(cir, provenance=Provenance(kind), **columns | changes)

    return make


@pytest.fixture(scope="session")
def row_numbers():
    """Reads back which rows of a toy dataset some CIRs came from."""
    return lambda X: np.round(X.cir[:, 0].real * 2**16).astype(int)
