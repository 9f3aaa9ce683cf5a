import numpy as np
import pytest

from uwabench import Inputs
from uwabench.models.physics.hybrid import Hybrid
from uwasim.campaigns.simulation import simulate


def _simulated(site, packets, seed, **settings):
    few_blocks = {"modem.blocks": 6, "weather_packets": 0, **settings}
    return simulate(site, packets=packets, seed=seed, settings=few_blocks, jobs=1)


@pytest.fixture(scope="session")
def lake():
    return _simulated("kwaug14-sim", 160, seed=11)


@pytest.fixture(scope="session")
def lake_later():
    return _simulated("kwaug14-sim", 80, seed=12)


@pytest.fixture(scope="session")
def sea():
    return _simulated("space08-sim", 40, seed=13)


@pytest.fixture(scope="session")
def equalised_sea():
    """With an equaliser of 128 taps, which holds most of the tail."""
    return _simulated("space08-sim", 40, seed=13, **{"modem.equaliser_share": 0.5})


@pytest.fixture(scope="session")
def hybrid(lake):
    return Hybrid().fit(Inputs.of(lake, packets=True), lake.ber)


@pytest.fixture(scope="session")
def mae():
    return lambda model, data: np.abs(model.predict(Inputs.of(data)) - data.ber).mean()


@pytest.fixture(scope="session")
def toy_ofdm():
    """A link written out in the frequency domain, which shares no code with the simulator.

    Of 1024 subcarriers, every fourth is a pilot. It returns X and the BER of Gray-coded QAM.
    """

    def run(taps, noise, bits=2, rows=200, equaliser_taps=128):
        rng = np.random.default_rng(5)
        frequency = np.fft.fftfreq(1024)
        channel = sum(gain * np.exp(-2j * np.pi * frequency * tap) for tap, gain in taps.items())
        n_axes = min(bits, 2)
        n_levels = 2 ** (bits // n_axes)
        step = np.sqrt(12 / (n_axes * (n_levels**2 - 1)))
        levels = rng.integers(n_levels, size=(rows, 1024, n_axes))
        symbols = (levels - (n_levels - 1) / 2) * step @ np.array([1, 1j])[:n_axes]
        symbols[:, ::4] = 1
        spread = np.sqrt((noise(frequency) if callable(noise) else noise) / 2)
        received = channel * symbols + spread * (rng.normal(size=(rows, 1024, 2)) @ [1, 1j])
        cir = np.fft.ifft(received[:, ::4])
        equalised = received / np.fft.fft(cir[:, :equaliser_taps], 1024)
        axes = np.stack([equalised.real, equalised.imag], axis=-1)[..., :n_axes]
        wrong = np.clip(axes / step + n_levels / 2, 0, n_levels - 1).astype(int) ^ levels
        data = (np.arange(1024) % 4 > 0) & (np.abs(frequency) < 15 / 32)
        n_bits = bits * data.sum()
        errors = np.bitwise_count(wrong ^ (wrong >> 1))[:, data].sum(axis=(1, 2))
        facts = {"equaliser_taps": equaliser_taps, "bits_per_symbol": bits, "n_bits": n_bits}
        return Inputs(cir, sample_rate_hz=8000, n_pilots=256, **facts), errors / n_bits

    return run
