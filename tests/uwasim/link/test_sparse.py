import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

from uwasim.link.modem import Modem
from uwasim.link.receiver import Receiver, Spectra, matching_pursuit
from uwasim.link.sparse import pursue
from uwasim.link.spectra import response
from uwasim.support.numerics import complex_normal


def pursued(atoms, signals, thresholds):
    correlation = (signals @ atoms.conj()).astype(np.complex64)
    kernel = np.broadcast_to(atoms[:, 0] @ atoms.conj(), correlation.shape).astype(np.complex64)
    return pursue(correlation, kernel, np.array(thresholds))


def test_pursuit_agrees_with_scikit_learn():
    """Its atoms must be real, so these are one pulse at many delays."""
    rng = np.random.default_rng(0)
    pulse = np.pad(rng.normal(size=40) * np.hanning(40), (0, 100))
    atoms = np.array([np.roll(pulse, delay) for delay in range(90)]).T / np.linalg.norm(pulse)
    signals = rng.normal(size=(30, 140))
    theirs = orthogonal_mp(atoms, signals.T, n_nonzero_coefs=12).T
    assert pursued(atoms, signals, [0] * 12) == pytest.approx(theirs, abs=1e-4)


def test_pursuit_agrees_with_the_textbook_on_uneven_pilots_and_stops_each_signal_alone():
    rng = np.random.default_rng(1)
    pilots = np.sort(rng.choice(256, 64, replace=False))
    atoms = np.exp(-2j * np.pi * np.outer(pilots, np.arange(128) / 4) / 256) / 8
    signals = complex_normal(rng, (10, 64)) + 9 * atoms[:, rng.integers(128, size=10)].T
    ours = pursued(atoms, signals, [2] * 30)
    assert len(set(np.count_nonzero(ours, axis=1))) > 2
    for signal, found in zip(signals, ours, strict=True):
        chosen, left, expected = [], signal, np.zeros(128, complex)
        while True:
            chosen.append(abs(left @ atoms.conj()).argmax())
            gains = np.linalg.lstsq(atoms[:, chosen], signal)[0]
            before, left = left, signal - atoms[:, chosen] @ gains
            if np.vdot(before, before).real - np.vdot(left, left).real <= 2:
                break
            expected[chosen] = gains
        assert found == pytest.approx(expected, abs=1e-3)


def test_a_sparse_channel_gives_nearly_the_ber_of_knowing_it(link):
    """A fit of n paths keeps n / 256 of the pilots' noise, where 128 taps keep half."""
    sparse = link(Modem(blocks=40, offset_search=0), snr=5, delays=(3, 20, 41, 70, 95, 111))
    expected = link.rayleigh_ber(5, 6 / 256) / link.rayleigh_ber(5, 0.5)
    assert sparse.ber(estimator="omp") / sparse.ber() == pytest.approx(expected, abs=0.05)


def test_a_dense_channel_costs_it_little(link):
    dense = link(Modem(blocks=10, offset_search=0), snr=30, delays=tuple(range(120)))
    assert dense.ber(estimator="omp") == pytest.approx(dense.ber(), rel=0.06)


@pytest.mark.parametrize(
    ("keys", "tilt_db", "noise_tilt_db"),
    [
        ({}, 0, 0),
        ({}, 24, 0),
        ({}, 0, 24),
        ({}, 24, 24),
        ({"training_interval": 1, "equaliser_share": 0.15}, 12, 0),
        ({"carrier_map": [1 if k % 12 in (0, 3, 7) else 2 for k in range(1024)]}, 0, 12),
    ],
)
def test_paths_between_the_taps_are_found_better_than_by_least_squares(
    keys, tilt_db, noise_tilt_db
):
    rng, carriers, frequency = (
        np.random.default_rng(2),
        Modem(**keys).carriers,
        np.fft.fftfreq(1024),
    )
    delays = rng.uniform(8, 100, (1, 20, 4, 1))
    paths = complex_normal(rng, delays.shape) * np.exp(-2j * np.pi * frequency * delays)
    channel = paths.sum(axis=-2) / 2 * 10 ** (tilt_db * frequency / 20)
    noise_rms = 10 ** ((noise_tilt_db * frequency - 10) / 20)
    values = noise_rms * complex_normal(rng, channel.shape)
    values[..., carriers.pilots] += channel[..., carriers.pilots] * carriers.pilot_symbols
    spectra = Spectra.of(values.astype(np.complex64), carriers)

    def error(receiver):
        gains = response(receiver.taps(spectra), carriers, carriers.data)
        return np.mean(abs((gains - channel[..., carriers.data]) / noise_rms[carriers.data]) ** 2)

    assert error(Receiver(estimator=matching_pursuit)) < 0.4 * error(Receiver())


@pytest.mark.parametrize("subcarriers", [8, 64, 1024])
def test_two_close_paths_at_the_very_start_of_the_window_cost_it_little(link, subcarriers):
    keys = {"nulls": 0, "lead_taps": 0, "pilot_spacing": 2, "guard": "cyclic", "guard_s": 0.0002}
    modem = Modem(subcarriers=subcarriers, blocks=1, offset_search=0, **keys)
    close = link(modem, snr=100, delays=(0, 1), n_hydrophones=40_000 // subcarriers)
    assert close.ber(estimator="omp") < 1.15 * close.ber()
