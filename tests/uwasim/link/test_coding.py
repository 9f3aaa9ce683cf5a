import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from uwadata.errors import UserError
from uwasim.campaigns.simulation import Simulation, simulate
from uwasim.link.coding import PUNCTURING, Code, distance_spectrum, margins_of, quantised
from uwasim.link.modem import Modem
from uwasim.link.modes import MODES, Mode, failed_blocks, failure_chance, send_modes, union_estimate
from uwasim.link.packet import send_packet
from uwasim.link.reception import decode_codewords, receive, to_dataset
from uwasim.link.viterbi import convolve
from uwasim.scenario.realisation import ambient_noise, sea_channel

# The free distance, then for each distance the error events and their wrong information bits, in
# one period of the puncturing, as the textbooks list them.
PUBLISHED = {
    "1/2": (10, [11, 0, 38, 0, 193], [36, 0, 211, 0, 1404, 0, 11633]),
    "2/3": (6, [1, 16, 48, 158], [3, 70, 285, 1276, 6160, 27128]),
    "3/4": (5, [8, 31, 160], [42, 201, 1492, 10469, 62935]),
}


def in_white_noise(code, n_rows, snr, rng):
    """Messages, their codewords, and the soft bits of BPSK whose BER is Q(sqrt(snr))."""
    message = rng.random((n_rows, code.n_information_bits)) < 0.5
    bits = code.encode(message)
    noise = rng.standard_normal(bits.shape, np.float32)
    return message, bits, 2 * snr * (2 * bits - np.float32(1) + noise / snr**0.5)


def test_one_bit_gives_the_generators():
    outputs = convolve(np.ones(1, bool)).T @ 2 ** np.arange(6, -1, -1)
    assert outputs.tolist() == [0o133, 0o171]


@pytest.mark.parametrize("rate", PUNCTURING)
def test_distance_spectra_are_the_published_ones(rate):
    free, events, _ = PUBLISHED[rate]
    ours = distance_spectrum(rate, free + len(events) - 1) * len(PUNCTURING[rate])
    assert ours == pytest.approx([0] * free + events)


@given(rate=st.sampled_from(list(PUNCTURING)), n_bits=st.integers(14, 22), seed=st.integers(0, 99))
def test_the_decoder_finds_the_likeliest_of_all_messages(rate, n_bits, seed):
    code = Code(rate, n_bits)
    _, _, soft = in_white_noise(code, 20, 1, np.random.default_rng(seed))
    every = np.array([*itertools.product([False, True], repeat=code.n_information_bits)])
    soft = quantised(soft)
    likelihood = soft.astype(int) @ code.encode(every).T
    found = code.encode(code.decode(soft / 8))
    assert ((soft * found).sum(axis=1) == likelihood.max(axis=1)).all()


@pytest.mark.parametrize(("rate", "snr"), [("1/2", 1.9), ("2/3", 2.9), ("3/4", 3.7)])
def test_error_rates_lie_just_under_the_union_bound(rate, snr):
    code = Code(rate, 1344)
    message, _, soft = in_white_noise(code, 1000, snr, np.random.default_rng(0))
    wrong = code.decode(soft) != message
    free, _, wrong_bits = PUBLISHED[rate]
    bound = norm.sf(np.sqrt(snr * (free + np.arange(len(wrong_bits))))) @ wrong_bits
    assert 0.5 < wrong.mean() / (bound / len(PUNCTURING[rate])) < 1.1
    chance = union_estimate(norm.sf(snr**0.5), Mode("bpsk", rate), 1344)
    assert 0.55 < wrong.any(axis=1).mean() / chance < 1.1


@pytest.mark.parametrize("rate", PUNCTURING)
def test_margins_alone_give_the_errors_of_the_codeword_that_was_sent(rate):
    code, rng = Code(rate, 601), np.random.default_rng(1)
    parts = [in_white_noise(code, 40, snr, rng) for snr in (0.5, 1.5, 2.5, 30)]
    message, bits, soft = map(np.concatenate, zip(*parts, strict=True))
    margins, direct = margins_of(soft, bits), (code.decode(soft) != message).sum(axis=1)
    n_errors = code.count_errors(margins)
    assert np.mean((n_errors > 0) == (direct > 0)) > 0.97  # ties may fall either way
    assert n_errors.mean() == pytest.approx(direct.mean(), rel=0.05)
    assert (code.fails(margins) == (n_errors > 0)).all()
    assert code.count_errors(0 * margins).mean() == pytest.approx(message.shape[1] / 2, rel=0.15)


def test_long_and_certain_codewords_do_not_overflow_and_a_burst_is_spread_out():
    code = Code("1/2", 6000)
    message, _, soft = in_white_noise(code, 2, 1e6, np.random.default_rng(2))
    soft[:, 1000:1060] *= -1
    assert (code.decode(soft) == message).all()


@pytest.mark.parametrize("rate", PUNCTURING)
def test_receive_needs_only_the_channel_bits_and_refuses_other_bits(link, rate):
    modem = Modem(blocks=4, offset_search=0, code_rate=rate)
    heard = link(modem, snr=50)
    windows = heard.clean + heard.noise
    windows[:, 2] = heard.noise[:, 2]
    [packet] = decode_codewords([receive(windows, heard.noise[:, :1], heard.bits, modem)])
    assert packet.columns["n_errors"].all()
    assert packet.columns["block_failed"].tolist() == [[0, 0, 1, 0]]
    assert packet.columns["decoded_ber"][0] == pytest.approx([0, 0, 0.5, 0], abs=0.06)
    heard.bits[3, 700] ^= True
    with pytest.raises(UserError, match="not made of that code's codewords"):
        receive(windows, heard.noise[:, :1], heard.bits, modem)


def test_a_row_that_is_too_short_for_the_code_is_refused():
    with pytest.raises(UserError, match=r"too short.*modem\.training_interval"):
        Code("1/2", 12)


def test_a_simulation_labels_combined_hydrophones_alike_whatever_the_batch():
    settings = {"modem.code_rate": "3/4", "modem.combiner": "mrc", "modem.blocks": 4}
    settings |= {"noise.snr_db": 5}
    three, one = (simulate("space08-sim", packets=n, settings=settings, jobs=1) for n in (3, 1))
    decoded = three.columns["decoded_ber"].reshape(3, 2, 4)
    assert decoded.any()
    assert (decoded[:, 0] == decoded[:, 1]).all()
    assert (decoded[0].ravel() == one.columns["decoded_ber"]).all()
    assert (three.columns["block_failed"] == (decoded.ravel() > 0)).all()


def test_modes_share_a_channel_and_fare_as_they_would_alone():
    # In a steeply tilted band, QPSK at 3/4 fails as often as 16-QAM at 1/2.
    simulation = Simulation.of("kwaug14-sim", settings={"modem.blocks": 8, "transducer.tilt_db": 0})
    scenario, rng = simulation.recipe.nominal(), np.random.default_rng(0)
    noise, noise_upa = ambient_noise(scenario)
    channel, modem = sea_channel(scenario, 0, rng, unit_upa=noise_upa), scenario.modem
    trials = [send_modes(channel, modem, noise, rng, snr_db=snr_db) for snr_db in range(0, 24, 3)]
    failed = failed_blocks(trials)
    assert failed.shape == (8, len(MODES), 1, 8)
    shares = failed.mean(axis=(0, 2, 3))
    assert (np.diff(shares) > 0).all()
    assert np.allclose(trials[3][0].cir, trials[3][-1].cir, atol=0.05 * abs(trials[3][0].cir).max())
    for index, mode in enumerate(MODES):
        sender = modem.model_copy(
            update={"constellation": mode.constellation, "code_rate": mode.code_rate}
        )
        alone = [send_packet(channel, sender, noise, rng, snr_db=db) for db in range(0, 24, 3)]
        rows = to_dataset(alone, simulation.provenance).columns
        assert rows["block_failed"].mean() == pytest.approx(shares[index], abs=0.1)
        chance = failure_chance(rows["ber"], mode, rows["n_bits"])
        assert chance.mean() == pytest.approx(shares[index], abs=0.1)
        assert (trials[0][index].columns["code_rate"], mode.n_bits(modem)) == (
            rows["code_rate"][0],
            rows["n_bits"][0],
        )


@pytest.mark.parametrize("mode", MODES, ids=lambda mode: mode.name)
def test_failure_is_likelier_with_more_errors_and_longer_blocks(mode):
    chance = failure_chance(np.linspace(0, 0.6, 200)[:, None], mode, [300, 3000])
    assert chance[[0, -1]] == pytest.approx(np.array([[0, 0], [1, 1]]))
    assert (np.diff(chance, axis=0) >= -1e-12).all()
    assert (np.diff(chance, axis=1) >= -1e-12).all()
