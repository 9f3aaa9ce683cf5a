"""Each part of the receiver beside its nearest public peer, on one core and the same inputs."""

import time
from functools import partial

import numpy as np
import pytest
from given_taps import MODEM, N_ACTIVE, N_FFT, N_TAPS, NOISE_POWER, fading_taps, heard
from link_peers import sionna_receiver
from side_by_side import keep_freed_memory, median_rates, print_ratios
from sklearn.linear_model import orthogonal_mp, orthogonal_mp_gram
from threadpoolctl import threadpool_limits

from uwasim.link import sparse
from uwasim.link.coding import PUNCTURING, Code, quantised
from uwasim.link.receiver import Receiver, Symbols, demodulate, maximum_ratio, zero_forcing
from uwasim.link.spectra import response
from uwasim.link.waveform import hard_bits, random_bits
from uwasim.support.numerics import chebyshev_weights

CARRIERS, K = MODEM.carriers, MODEM.subcarriers
ARRAY_TAPS = fading_taps(doppler_hz=1)[:4] / 2
ROUNDS = 15


@pytest.fixture(autouse=True)
def _one_core():
    keep_freed_memory()
    with threadpool_limits(1):
        yield


@pytest.fixture
def torch():
    pytest.importorskip("sionna")
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)
    with torch.no_grad():
        yield torch


def race(title, ours, peers, n_blocks, rounds=ROUNDS):
    """Print our rate beside the fastest peer's, by processor time, and return both results."""
    results = {}

    def count_blocks(name, work):
        results[name] = work()
        return n_blocks

    sides = {
        name: partial(count_blocks, name, work) for name, work in {title: ours, **peers}.items()
    }
    rates = median_rates(sides, rounds, time.process_time)
    fastest = max(peers, key=rates.get)
    print_ratios(rates, title, [fastest])
    return results[title], results[fastest]


def packet(taps):
    """The bits and spectra of one packet through `taps`, (hydrophone, block, instant, tap)."""
    rng = np.random.default_rng(0)
    bits = random_bits(rng, MODEM)
    return bits, demodulate(heard(bits, taps, rng), MODEM)


def assert_as_good(ours, theirs, bits, margin):
    ours, theirs = (np.mean(hard_bits(each, 2) != bits) for each in (ours, theirs))
    print(f"BER {ours:.4f}, and the peer's {theirs:.4f}")
    assert ours < margin * theirs


def test_omp():
    """scikit-learn's atoms are real, so each of ours becomes two."""
    bits, spectra = packet(fading_taps()[:1])
    delays = np.arange(sparse.OVERSAMPLING * N_TAPS) / sparse.OVERSAMPLING
    atoms, to_data = (
        np.exp(-2j * np.pi * np.outer(each, delays) / K).astype(np.complex64) / 16
        for each in (CARRIERS.pilots, CARRIERS.data)
    )
    real = np.block([[atoms.real, -atoms.imag], [atoms.imag, atoms.real]])
    gram, gains = real.T @ real, spectra.pilot_gains[0]
    signals = np.hstack([gains.real, gains.imag]).T
    n_paths = 24  # about as many as ours keeps

    def solved(coefficients):
        return (to_data @ (coefficients[: len(delays)] + 1j * coefficients[len(delays) :])).T

    stop = {"n_nonzero_coefs": 2 * n_paths}
    ours, theirs = race(
        "OMP",
        lambda: response(sparse.matching_pursuit(spectra).taps, CARRIERS, CARRIERS.data),
        {
            "orthogonal_mp": lambda: solved(orthogonal_mp(real, signals, **stop)),
            "orthogonal_mp_gram": lambda: solved(
                orthogonal_mp_gram(gram, real.T @ signals, **stop)
            ),
        },
        MODEM.blocks,
        rounds=3,
    )
    data = spectra.values[0][:, CARRIERS.data]
    assert_as_good(data / ours, data / theirs, bits, 1.05)


def test_combiner(torch):
    """First both are told the gains and the noise. Then ours must work them out from the taps."""
    from sionna.phy import mimo

    bits, spectra = packet(ARRAY_TAPS)
    taps = Receiver().taps(spectra)
    values, gains = spectra.values.take(CARRIERS.data, -1), response(taps, CARRIERS, CARRIERS.data)
    last = [torch.tensor(each).movedim(0, -1).contiguous() for each in (values, gains)]
    inputs = last[0], last[1][..., None], NOISE_POWER * torch.eye(4) + 0j
    peers = {
        each.__name__: lambda each=each: each(*inputs)[0][..., 0].numpy()
        for each in (mimo.mf_equalizer, mimo.zf_equalizer, mimo.lmmse_equalizer)
    }

    def told():
        power = abs(gains) ** 2
        return Symbols(values * gains.conj() * (1 / power), lambda: power / NOISE_POWER)

    for name, symbols in {"told": told, "not told": lambda: zero_forcing(spectra, taps)}.items():
        ours, theirs = race(
            f"Combiner, {name}", lambda of=symbols: maximum_ratio(of()).values, peers, MODEM.blocks
        )
        assert_as_good(ours, theirs, bits, 1.1)


def test_combining_receiver(torch):
    """From the samples of four hydrophones to bits. Only Sionna is told the noise."""
    rng, (_, receive) = np.random.default_rng(0), sionna_receiver()
    bits = random_bits(rng, MODEM)
    windows, receiver = heard(bits, ARRAY_TAPS, rng), Receiver(combiner=maximum_ratio)
    by_block = torch.tensor(windows).swapaxes(0, 1)[:, None].contiguous()
    ours, theirs = race(
        "Combining receiver",
        lambda: hard_bits(receiver.decode(windows, MODEM).symbols.values, 2),
        {
            f"Sionna by {n}": lambda n=n: torch.cat([*map(receive, by_block.clone().split(n))])
            for n in (5, 10, 20)
        },
        MODEM.blocks,
    )
    assert np.mean(ours != bits) < 1.1 * np.mean(theirs.numpy()[:, 0, 0] == bits)  # 0 is its +1


def test_banded(torch):
    """Sionna has no banded equaliser. Its LMMSE solves for 5 symbols from each 3 subcarriers.

    It is told the true channel and the noise, which ours must estimate.
    """
    from sionna.phy.mimo import lmmse_equalizer

    true_taps = fading_taps(doppler_hz=1.5)[:1]
    bits, spectra = packet(true_taps)
    taps = Receiver().taps(spectra)
    weights = chebyshev_weights(true_taps.shape[2], N_FFT)[:, :K]
    leaks = np.fft.fft(weights) / K * (K / N_ACTIVE) ** 0.5  # (instant, subcarriers apart)
    rows = CARRIERS.data[:, None] + np.arange(-1, 2)
    apart = np.subtract.outer(np.arange(-1, 2), np.arange(-2, 3))
    frozen = np.fft.fft(true_taps[0], K)[..., CARRIERS.data[:, None] + np.arange(-2, 3)]
    band = np.einsum("bqkc,qrc->bkrc", frozen, leaks[:, apart] * (abs(apart) <= 1))
    inputs = (
        torch.tensor(spectra.values[0][:, rows]),
        torch.tensor(band.astype(np.complex64)),
        2 * NOISE_POWER * torch.eye(3) + 0j,
    )
    banded = Receiver.of(MODEM.model_copy(update={"equaliser": "banded"})).equaliser
    ours, theirs = race(
        "Banded",
        lambda: banded(spectra, taps).values,
        {
            f"lmmse_equalizer, {whiten=}": lambda whiten=whiten: lmmse_equalizer(*inputs, whiten)[
                0
            ][..., 2].numpy()
            for whiten in (True, False)
        },
        MODEM.blocks,
    )
    assert_as_good(ours, theirs, bits, 1.6)


def noisy_codewords(code, n_rows, snr):
    rng = np.random.default_rng(0)
    message = rng.random((n_rows, code.n_information_bits)) < 0.5
    bits = code.encode(message)
    soft = 2 * snr * (2 * bits - 1 + rng.standard_normal(bits.shape) / snr**0.5)
    return message, soft.astype(np.float32)


def sionna_decoder(torch, code, soft, batch):
    """It is spared the interleaver and the puncturing."""
    from sionna.phy.fec.conv import ViterbiDecoder

    decoder = ViterbiDecoder(gen_poly=("1011011", "1111001"), terminate=True)
    parts = torch.tensor(code.by_step(soft).reshape(len(soft), -1)).split(batch)
    return lambda: np.concatenate([decoder(part).numpy() > 0 for part in parts])


def test_viterbi_speed(torch):
    code = Code("1/2", MODEM.n_bits)
    _, soft = noisy_codewords(code, 800, snr=1.7)
    peers = {f"Sionna by {n}": sionna_decoder(torch, code, soft, n) for n in (200, 400, 800)}
    ours, theirs = race("Viterbi", lambda: code.decode(soft), peers, len(soft), rounds=2)
    assert np.mean(ours != theirs) < 1e-3


@pytest.mark.parametrize(("rate", "snr"), list(zip(PUNCTURING, [1.5, 2.3, 3.0], strict=True)))
def test_viterbi_agrees_with_sionna(torch, rate, snr):
    code = Code(rate, MODEM.n_bits)
    message, soft = noisy_codewords(code, 400, snr)
    ours, theirs = code.decode(soft), sionna_decoder(torch, code, soft, 400)()
    print(f"\n{rate}: BER {np.mean(ours != message):.5f}, Sionna {np.mean(theirs != message):.5f}")
    assert np.mean(ours != message) == pytest.approx(np.mean(theirs != message), rel=0.05)
    # On the same rounded inputs, the two may differ only between paths that are equally likely.
    rounded = quantised(soft)
    theirs = sionna_decoder(torch, code, rounded / np.float32(8), 400)()
    ours, theirs = ((rounded * code.encode(each)).sum(axis=1) for each in (ours, theirs))
    assert (ours == theirs).all()
