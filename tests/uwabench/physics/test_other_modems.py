"""Other receivers and waveforms, against links that are written out here or simulated."""

import numpy as np
import pytest

from uwabench import Inputs
from uwabench.models.physics.baselines import QFunction
from uwabench.models.physics.pretrained import Pretrained
from uwasim.campaigns.simulation import simulate

UNTRAINED = pytest.mark.parametrize("model", [QFunction(), Pretrained()], ids=type)


def gaussian(rng, *shape):
    return rng.normal(size=(*shape, 2)) @ [1, 1j] / np.sqrt(2)


def trained_link(n_taps, hydrophones=1, noise=0.3, rows=300):
    """BPSK after a training block, through Rayleigh taps. The estimates weigh the hydrophones."""
    rng, window, first = np.random.default_rng(0), n_taps // 2, n_taps // 8
    taps = np.zeros((rows, hydrophones, n_taps), complex)
    paths = np.arange(first, window, max(n_taps // 16, 1))[:4]
    taps[..., paths] = gaussian(rng, rows, hydrophones, len(paths)) / np.sqrt(len(paths))
    cir = taps + np.sqrt(noise / n_taps) * gaussian(rng, *taps.shape)
    heard = np.fft.fft(taps) + np.sqrt(noise) * gaussian(rng, 4, *taps.shape)
    combined = (heard * np.fft.fft(cir[..., :window], n_taps).conj()).sum(axis=2)
    facts = {"n_pilots": n_taps, "equaliser_taps": window, "bits_per_symbol": 1}
    X = Inputs(
        cir[:, 0],
        other_cirs=cir[:, 1:].astype(np.complex64),
        sample_rate_hz=50 * n_taps,
        estimate_age_s=1e-3,
        n_bits=4 * n_taps,
        n_combined=hydrophones,
        **facts,
    )
    return X, (combined.real < 0).mean(axis=(0, 2))


@UNTRAINED
@pytest.mark.parametrize("n_taps", [8, 12, 30, 60, 128])
def test_training_blocks_of_few_subcarriers(model, n_taps):
    X, ber = trained_link(n_taps, noise=0.6)
    predicted = model.predict(X)
    assert predicted.mean() == pytest.approx(ber.mean(), rel=0.3)
    assert np.corrcoef(predicted, ber)[0, 1] > 0.4


@UNTRAINED
@pytest.mark.parametrize("hydrophones", [2, 4])
def test_combined_hydrophones_add_their_snrs(model, hydrophones):
    X, ber = trained_link(128, hydrophones, noise=0.5 * hydrophones, rows=100)
    alone, guessed, told = (
        model.predict(shown) for shown in (X.replace(n_combined=1), X.replace(other_cirs=None), X)
    )
    # `pretrained` allows for a channel that changes after its training block, and this does not.
    assert told.mean() == pytest.approx(ber.mean(), rel=0.25 if type(model) is Pretrained else 0.15)
    assert 0.8 * np.median(ber) < np.median(guessed) < 0.7 * np.median(alone)
    assert np.abs(told - ber).mean() < 0.6 * np.abs(guessed - ber).mean()
    assert alone.mean() > 1.8 * ber.mean()


@UNTRAINED
def test_only_hydrophones_that_are_combined_count(model):
    X, _ = trained_link(128, 2, rows=5)
    padded = X.replace(other_cirs=np.pad(X.other_cirs, ((0, 0), (1, 1), (0, 0))))
    swapped = X.replace(cir=X.other_cirs[:, 0], other_cirs=X.cir[:, None])
    for same in (padded, swapped):
        assert model.predict(same) == pytest.approx(model.predict(X), rel=1e-3)
    alone = X.replace(n_combined=1)
    assert np.array_equal(model.predict(alone), model.predict(alone.replace(other_cirs=None)))


def simulated(site, settings, packets=12):
    few = {"modem.blocks": 4, "weather_packets": 0, "draws": "other modems", **settings}
    return simulate(site, packets=packets, seed=3, settings=few, jobs=1)


@pytest.mark.parametrize(
    ("settings", "fact"),
    [
        ({"modem.estimator": "omp", "reverberation.level_db": -40}, "sparse_estimator"),
        ({"modem.combiner": "mrc", "geometry.hydrophones": 2}, "n_combined"),
    ],
)
def test_hybrid_carries_over_to_a_receiver_that_it_was_not_trained_on(hybrid, settings, fact):
    data = simulated("ice-sim", {"noise.snr_db": 7, "modem.equaliser_share": 0.75, **settings})
    X = Inputs.of(data, hydrophones=True)
    told, untold = (hybrid.predict(x).mean() for x in (X, X.replace(**{fact: None})))
    assert told == pytest.approx(data.ber.mean(), rel=0.15)
    assert told < 0.95 * untold


def test_a_banded_equaliser_helps_more_the_deeper_it_is(sea):
    X = Inputs.of(sea)
    plain, shallow, deep = (QFunction().predict(X.replace(banded_depth=d)) for d in (0, 1, 3))
    assert deep.mean() < shallow.mean() < plain.mean() < 1.5 * deep.mean()


@UNTRAINED
@pytest.mark.parametrize("lead", [6, 33, 60])
def test_the_lead_is_read_from_the_row(toy_ofdm, model, lead):
    """The late echo is inside the window of 128 taps with a lead of 6 alone, and the other is
    outside it with a lead of 60 alone."""
    X, ber = toy_ofdm({lead: 1, lead + 80: 0.4, lead + 110: 0.4j}, 0.08, rows=40)
    assert model.predict(X).mean() == pytest.approx(ber.mean(), rel=0.25)


@pytest.mark.parametrize(("constellation", "bits"), [("bpsk", 1), ("16qam", 4)])
def test_another_constellation_is_foretold_from_the_same_cirs(constellation, bits):
    heard, other = (
        simulated("kwaug14-sim", {"modem.constellation": name}) for name in ("qpsk", constellation)
    )
    X = Inputs.of(heard).replace(bits_per_symbol=bits, n_bits=other.n_bits)
    assert Pretrained().predict(X).mean() == pytest.approx(other.ber.mean(), rel=0.15)


@pytest.mark.parametrize("noise", [0.01, 0.5, 1e4])
def test_bounds_are_counts_that_few_bits_can_reach(noise):
    X, _ = trained_link(12, noise=noise)
    median, low, high = Pretrained().answers(X).values()
    counts = 48 * np.array([low, high])
    assert counts == pytest.approx(counts.round(), abs=1e-4)
    assert ((low >= 0) & (low <= median) & (median <= high) & (median <= 0.5)).all()
    assert high.max() <= 29 / 48  # coins give more in 6% of tries
