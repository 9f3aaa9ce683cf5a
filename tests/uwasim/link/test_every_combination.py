"""Every receiver works with every waveform."""

import itertools

import numpy as np
import pytest

from uwasim.link.modem import Modem
from uwasim.link.receiver import Receiver
from uwasim.link.reception import count_errors, receive
from uwasim.link.waveform import random_bits, sent_symbols, transmit
from uwasim.support.numerics import complex_normal

SMALL = {"subcarriers": 256, "nulls": 16, "lead_taps": 4, "guard_s": 0.004, "blocks": 4}
TINY = {"subcarriers": 8, "nulls": 0, "lead_taps": 0, "guard_s": 0.0004, "blocks": 4}
UNEVEN = tuple(1 if k % 9 in (0, 3, 7) else 2 for k in range(256))
WAVEFORMS = {
    "zeros": SMALL,
    "cyclic": SMALL | {"guard": "cyclic", "constellation": "16qam"},
    "training": SMALL | {"training_interval": 2, "constellation": "bpsk"},
    "tracking": SMALL | {"training_interval": 4, "carrier_map": UNEVEN, "guard": "cyclic"},
    "uneven": SMALL | {"carrier_map": UNEVEN},
    "no-nulls": SMALL | {"nulls": 0},
    "all-taps": SMALL | {"equaliser_share": 1.0},
    "one-block": SMALL | {"blocks": 1},
    "eight": TINY | {"pilot_spacing": 2, "offset_search": 0},
    "eight-training": TINY | {"training_interval": 2, "guard": "cyclic"},
}
RECEIVERS = [
    {"estimator": estimator, "equaliser": equaliser, "combiner": combiner}
    for estimator, equaliser, combiner in itertools.product(
        ["least-squares", "omp"], ["one-tap", "banded"], ["none", "mrc"]
    )
]


def heard(modem, noise_rms=0.003):
    """Two hydrophones, each with an echo one tap late."""
    rng = np.random.default_rng(0)
    bits = random_bits(rng, modem)
    sent = np.pad(transmit(bits, modem), (modem.opening_taps, 0))
    stream = np.array([np.convolve(sent, taps) for taps in ([1, 0.3j], [-0.7, 0.2])], np.complex64)
    windows = stream[:, np.add.outer(modem.layout.blocks, range(modem.window_samples))]
    return bits, np.ascontiguousarray(windows) + noise_rms * complex_normal(rng, windows.shape)


@pytest.mark.parametrize("waveform", WAVEFORMS)
def test_a_clear_channel_is_decoded_without_error(waveform):
    for keys in RECEIVERS:
        modem = Modem(**WAVEFORMS[waveform], **keys)
        bits, windows = heard(modem)
        columns = receive(windows, windows[:, :1], bits, modem).columns
        assert not columns["n_errors"].any(), keys
        assert columns.get("n_combined", 1) == (2 if modem.combiner == "mrc" else 1)


@pytest.mark.parametrize("waveform", WAVEFORMS)
def test_silence_and_noise_give_finite_symbols_and_no_certainty(waveform):
    modem = Modem(**WAVEFORMS[waveform], **RECEIVERS[-1])
    _, windows = heard(modem, noise_rms=1000)
    for level in (0, 1e-9, 1):
        symbols = Receiver.of(modem).decode(level * windows, modem).symbols
        assert np.isfinite(symbols.values).all()
        assert 0 <= np.median(symbols.snr()) < 3


@pytest.mark.parametrize("waveform", ["cyclic", "tracking"])
def test_no_part_reads_the_data_that_were_sent(waveform):
    modem = Modem(**WAVEFORMS[waveform] | {"constellation": "16qam"}, **RECEIVERS[-1])
    bits, windows = heard(modem, noise_rms=0.2)
    true, other = (
        Receiver.of(modem).decode(windows, modem, sent_symbols(each, modem))
        for each in (bits, ~bits)
    )
    assert count_errors(true, bits, modem).any()
    assert np.array_equal(true.symbols.values, other.symbols.values)
    assert np.array_equal(true.symbols.snr(), other.symbols.snr())
