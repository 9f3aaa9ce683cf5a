"""Packets of other shapes: their layout, their subcarriers, and finding them in the sea."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uwabench import UserError, simulate
from uwasim.link.doppler import preamble_trials, stretch_from_pilots
from uwasim.link.modem import Modem
from uwasim.link.waveform import random_bits, transmit
from uwasim.support.numerics import complex_normal

CODE = [(chip, 0.0) for chip in np.random.default_rng(0).choice([-1.0, 1.0], 511)]


@given(
    subcarriers=st.integers(8, 300),
    training_interval=st.integers(0, 7),
    guard=st.sampled_from(["zeros", "cyclic"]),
    preambles=st.integers(1, 3),
    postambles=st.integers(0, 3),
    pause_s=st.sampled_from([None, 0, 0.0123]),
)
def test_a_packet_is_its_bursts_and_silence(**keys):
    modem = Modem(guard_s=0.0007, **keys)
    sent = transmit(random_bits(np.random.default_rng(0), modem), modem)
    n_bursts = np.zeros(len(sent), int)
    for start, stop in modem.layout.bursts:
        n_bursts[start:stop] += 1
    assert n_bursts.max() == 1
    assert not sent[n_bursts == 0].any()
    assert len(modem.layout.leading) == modem.preambles
    assert len(modem.layout.closing) == modem.postambles
    assert np.diff(modem.exact_layout.blocks) == pytest.approx(modem.subcarriers + 6.836, abs=1e-3)
    assert not np.intersect1d(modem.carriers.nulls, modem.carriers.pilots).size
    assert len(modem.carriers.data) > 0.9 * modem.subcarriers or not modem.training_interval


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"carrier_map": [1, 2] * 8}, "has 16 values"),
        ({"subcarriers": 16, "carrier_map": [1, 2, 1] + [2] * 13}, "beyond the last pilot"),
        ({"training_interval": 3, "blocks": 4}, "multiple"),
        ({"subcarriers": 64, "guard": "cyclic"}, "longer than its block"),
        ({"preamble": CODE, "chirp_s": 0.1}, "not both"),
        ({"chirp_hz": (1000, 2000)}, "sweep through"),
        ({"preambles": 2, "preamble_interval_s": 0.01}, "shorter than the preamble"),
    ],
)
def test_a_modem_that_cannot_be_is_refused(keys, cause):
    with pytest.raises(UserError, match=cause):
        Modem.build(keys)


@pytest.mark.parametrize(
    "keys",
    [
        {"postambles": 0},
        {"preambles": 3, "postambles": 2},
        {"preamble": CODE, "postambles": 0},
        {"chirp_s": 0.05, "chirp_hz": [19_000, 7000]},
    ],
)
def test_any_preamble_finds_a_fast_packet_in_the_simulated_sea(keys):
    settings = {"modem.blocks": 4, "motion.speed_m_s": 8, "noise.snr_db": 20, "sea.wind_m_s": 2}
    settings |= {"modem.equaliser_share": 0.5}  # so that echoes alone cause few errors
    settings |= {f"modem.{key}": value for key, value in keys.items()}
    assert simulate("space08-sim", packets=2, jobs=1, settings=settings).ber.max() < 0.15


def test_only_a_code_or_a_long_sweep_needs_a_bank_of_filters():
    assert preamble_trials(Modem(chirp_s=0.03)).tolist() == [0]
    assert len(preamble_trials(Modem(chirp_s=0.5))) > 5
    assert len(preamble_trials(Modem(preamble=CODE))) > 20


@pytest.mark.parametrize(("noise", "stretch"), [(0.03, 0.003), (2, 0)])
def test_pilots_give_a_stretch_only_where_they_prove_it(noise, stretch):
    modem = Modem(
        carrier_hz=2500, bandwidth_hz=3000, subcarriers=60, training_interval=1, guard_s=0
    )
    carriers, rng = modem.carriers, np.random.default_rng(0)
    heard_at = (2500 + 50 * carriers.pilots) / 1.003 - 2500
    block = np.exp(2j * np.pi * np.outer(np.arange(60) / 3000, heard_at)) @ carriers.pilot_symbols
    found = [
        stretch_from_pilots(window, carriers.pilot_symbols[None], modem, most=0.007)
        for window in block / np.sqrt(60) + noise * complex_normal(rng, (20, 1, 60))
    ]
    assert found == pytest.approx([stretch] * 20, abs=3e-4)
