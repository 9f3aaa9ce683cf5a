"""The fast link against a plain simulation of the real passband signal, sample by sample."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from scipy.signal import resample

from uwasim.link.receiver import demodulate
from uwasim.link.stream import Clock
from uwasim.link.synchronisation import synchronise
from uwasim.link.waveform import modulate, random_bits, transmit
from uwasim.scenario.realisation import sea_channel
from uwasim.scenario.recipe import load_recipe

OVERSAMPLING = 9
MARGIN_BLOCKS = 1


def subcarrier_bins(modem):
    return np.fft.ifftshift(np.arange(modem.subcarriers) - modem.subcarriers // 2)


def transmitted_envelope(blocks, channel):
    """Each block's subcarriers as tones switched on for one symbol, then the band's response."""
    modem = channel.modem
    tones = np.zeros((len(blocks), OVERSAMPLING * modem.subcarriers), complex)
    tones[:, subcarrier_bins(modem)] = np.fft.fft(blocks)
    # A baseband sample stands for the half sample either side of it.
    symbols = np.roll(OVERSAMPLING * np.fft.ifft(tones), OVERSAMPLING // 2, axis=1)
    period = OVERSAMPLING * modem.period_samples
    envelope = np.pad(symbols, [(MARGIN_BLOCKS, MARGIN_BLOCKS), (0, period - symbols.shape[1])])
    frequency = np.fft.fftfreq(envelope.size, 1 / OVERSAMPLING)
    envelope = np.fft.ifft(np.fft.fft(envelope.ravel()) * channel.band_gain(frequency))
    first = MARGIN_BLOCKS * period + OVERSAMPLING // 2 - OVERSAMPLING * modem.layout.blocks[0]
    return (np.arange(len(envelope)) - first) / (OVERSAMPLING * modem.bandwidth_hz), envelope


def delay_s(paths, path, hydrophone, time_s):
    wobble = np.exp(2j * np.pi * np.outer(time_s, paths.tone_hz)) @ paths.wobble_s[:, path]
    return paths.delay_s[hydrophone, path] + paths.delay_rate[path] * time_s + wobble.real


def passband_subcarriers(blocks, channel, clock, hydrophone):
    modem, paths = channel.modem, channel.paths
    rate_hz = OVERSAMPLING * modem.bandwidth_hz
    sent_s, envelope = transmitted_envelope(blocks, channel)
    n_samples = OVERSAMPLING * modem.period_samples * len(blocks)
    own_s = (np.arange(n_samples) - OVERSAMPLING // 2) / rate_hz + modem.first_block_s
    start_s, stretch = (np.resize(each, 2)[hydrophone] for each in vars(clock).values())
    true_s = channel.origin_s[hydrophone] + start_s + (1 + stretch) * own_s

    def carrier(time_s):
        return np.exp(2j * np.pi * modem.carrier_hz * time_s)

    def read(samples, time_s):
        return np.nan_to_num(CubicSpline(sent_s, samples, extrapolate=False)(time_s))

    left_s = np.array(
        [true_s - delay_s(paths, p, hydrophone, true_s) for p in range(len(paths.gain))]
    )
    pressure = (paths.gain @ (read(envelope, left_s) * carrier(left_s))).real
    main_s = true_s - delay_s(paths, np.abs(paths.gain).argmax(), hydrophone, true_s)
    for taps, doppler_hz in zip(
        channel.tail.taps[hydrophone], channel.tail.doppler_hz, strict=True
    ):
        spaced = np.kron(taps, np.eye(OVERSAMPLING)[0])
        echoes = np.fft.ifft(np.fft.fft(envelope) * np.fft.fft(spaced, len(envelope)))
        rotation = np.exp(2j * np.pi * doppler_hz * own_s)
        pressure += (read(echoes, main_s) * carrier(main_s) * rotation).real

    mixed = (2 * pressure / carrier(own_s)).reshape(len(blocks), -1)
    n_symbol = OVERSAMPLING * modem.subcarriers
    guard = mixed[:, n_symbol : OVERSAMPLING * modem.window_samples]
    folded = mixed[:, :n_symbol] + np.pad(guard, [(0, 0), (0, n_symbol - guard.shape[1])])
    spectrum = np.fft.fft(np.roll(folded, -(OVERSAMPLING // 2), axis=1))
    return spectrum[:, subcarrier_bins(modem)] / (OVERSAMPLING * modem.subcarriers**0.5)


def error_db(fast, plain):
    error = 20 * np.log10(np.linalg.norm(fast - plain) / np.linalg.norm(plain))
    print(f"{error:.1f} dB")
    return error


LATE_AND_EARLY = [
    {"delay_s": 0.100, "amplitude_re": 0.3, "surface_bounces": 1, "launch_angle_deg": -9},
    {"delay_s": 0.140, "amplitude_re": 1.0},
    {"delay_s": 0.185, "amplitude_im": 0.4, "amplitude_re": 0, "launch_angle_deg": 20},
]
# The fast link errs most at the band's edges, so the agreement depends on how strong those are.
SOFT_EDGES = {"transducer.edge_loss_db": 8, "receive_filter.edge_loss_db": 3}
CASES = {
    "calm": {"sea.wind_m_s": 2},
    "storm": {"sea.wind_m_s": 16, "sea.fetch_m": None},
    "2 m/s": {"motion.speed_m_s": 2, "motion.heave_m": 0.3},
    "closing at 2 m/s in a storm": {"motion.speed_m_s": -2, "sea.wind_m_s": 14},
    "paths outside the guard": {"arrivals": LATE_AND_EARLY, "motion.speed_m_s": 1},
    "long reverberation": {"reverberation.level_db": -6, "reverberation.decay_s": 0.04},
}


def passband_error_db(settings):
    rng = np.random.default_rng(5)
    short = {"modem.blocks": 3, "modem.offset_search": 0}
    scenario = load_recipe("space08-sim", settings | short).nominal()
    modem, channel = scenario.modem, sea_channel(scenario, 0, rng)
    bits = random_bits(rng, modem)
    stream, blocks = channel.receive(transmit(bits, modem)), modulate(bits, modem)
    clock = synchronise(stream, modem)

    fast = demodulate(stream(clock, modem.layout.blocks, modem.window_samples), modem).values[1]
    return error_db(fast, passband_subcarriers(blocks, channel, clock, hydrophone=1))


@pytest.mark.parametrize("settings", CASES.values(), ids=CASES)
def test_fast_link_agrees_with_passband_simulation(settings):
    assert passband_error_db(SOFT_EDGES | settings) < -40


def test_fast_link_agrees_with_passband_simulation_in_a_flat_band():
    flat = {"transducer": {}, "receive_filter": {}}
    assert passband_error_db(flat | CASES["storm"]) < -35


def test_fast_link_follows_motion_that_the_receiver_has_not_removed():
    rng = np.random.default_rng(6)
    settings = {"motion.speed_m_s": 2, "modem.blocks": 2, "modem.offset_search": 0}
    scenario = load_recipe("space08-sim", SOFT_EDGES | settings).nominal()
    modem, channel, clock = scenario.modem, sea_channel(scenario, 0, rng), Clock(start_s=-0.003)
    bits = random_bits(rng, modem)
    stream, blocks = channel.receive(transmit(bits, modem)), modulate(bits, modem)

    fast = demodulate(stream(clock, modem.layout.blocks, modem.window_samples), modem).values[0]
    plain = passband_subcarriers(blocks, channel, clock, hydrophone=0)

    # Shifted by two subcarriers, the outermost pilot leaves the band, and the fast link folds it.
    assert error_db(fast, plain) < -35


@pytest.mark.parametrize("speed_m_s", [10, -10])
def test_a_chirp_that_has_drifted_far_arrives_whole(speed_m_s):
    settings = {"arrivals": LATE_AND_EARLY[1:2], "reverberation.level_db": -100}
    long = {"motion.speed_m_s": speed_m_s, "modem.blocks": 200, "modem.guard_s": 0.4}
    scenario = load_recipe("space08-sim", settings | long).nominal()
    rng, modem = np.random.default_rng(8), scenario.modem
    stream = sea_channel(scenario, 0, rng).receive(transmit(random_bits(rng, modem), modem))
    apart = round(modem.layout.preambles[1] / (1 - speed_m_s / 1500))
    starts = range(-500, apart, apart)
    first, last = np.sum(abs(stream(Clock(), starts, 1200)[0]) ** 2, axis=-1)
    assert last == pytest.approx(first, rel=0.01)


@pytest.mark.parametrize("speed_m_s", [0, -10, 10])
@pytest.mark.parametrize("clock", [Clock(), Clock(np.array([0.01, -0.02]), np.array([0, 0.002]))])
def test_any_windows_hold_the_chirps_and_blocks_that_reach_them(speed_m_s, clock):
    """With echoes that outlast the pause, and with the receiver's time far from the packet's."""
    flat = {"transducer": {}, "receive_filter": {}, "reverberation.level_db": -100}
    short = {"arrivals": LATE_AND_EARLY, "modem.blocks": 4, "modem.pause_s": 0.01}
    scenario = load_recipe("space08-sim", flat | short | {"motion.speed_m_s": speed_m_s}).nominal()
    rng, modem = np.random.default_rng(7), scenario.modem
    channel, sent = sea_channel(scenario, 0, rng), transmit(random_bits(rng, modem), modem)
    starts = range(-500, len(sent) + 900, len(sent) // 2 + 60)

    spectrum = np.fft.fft(sent, 2 * len(sent))
    shaped = np.fft.ifft(spectrum * channel.band_gain(np.fft.fftfreq(len(spectrum))))
    dense = resample(shaped, 64 * len(shaped))
    own_s = np.add.outer(starts, np.arange(900)).ravel() / modem.bandwidth_hz
    true_s = (channel.origin_s + clock.stream_time_s(own_s))[1]
    plain = 0
    for path, gain in enumerate(channel.paths.gain):
        left_s = true_s - delay_s(channel.paths, path, 1, true_s)
        place = 64 * modem.bandwidth_hz * left_s % len(dense)
        turn = np.exp(2j * np.pi * modem.carrier_hz * (left_s - own_s))
        plain += gain * turn * np.interp(place, np.arange(len(dense)), dense)

    stream = channel.receive(sent)
    assert error_db(stream(clock, starts, 900)[1].ravel(), plain) < -40
    assert not stream(clock, range(-3000, -2000, 1000), 900).any()
