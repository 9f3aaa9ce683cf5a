"""The receiver on plain arrays of samples, which come from no channel of the simulator's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from uwadata.provenance import Provenance
from uwasim.link.arrivals import first_arrival_in_span
from uwasim.link.modem import Modem
from uwasim.link.noise import Noise
from uwasim.link.packet import send_packet
from uwasim.link.receiver import Receiver, Symbols
from uwasim.link.reception import count_errors, to_dataset
from uwasim.link.stream import Clock
from uwasim.link.synchronisation import synchronise
from uwasim.link.waveform import random_bits, transmit

DENSITY = 32


def stream_of(samples, modem):
    """Resamples rows that begin at time zero and have DENSITY times the modem's rate."""

    def read(clock, starts, n_samples):
        own_s = np.add.outer(starts, np.arange(n_samples)).ravel() / modem.bandwidth_hz
        true_s = np.broadcast_to(clock.stream_time_s(own_s), (len(samples), len(own_s)))
        places = DENSITY * modem.bandwidth_hz * true_s
        rows = [
            np.interp(at, np.arange(len(row)), row, left=0, right=0)
            for at, row in zip(places, samples, strict=True)
        ]
        heard = rows * np.exp(2j * np.pi * modem.carrier_hz * (true_s - own_s))
        return heard.reshape(len(samples), len(starts), n_samples).astype(np.complex64)

    return read


def recorded(sent, modem, delays_s, speeds_m_s):
    """A row for each delay and speed: a path of 0.5, and 2 ms later a stronger one."""
    dense = signal.resample(np.pad(sent, (0, 500)), DENSITY * (len(sent) + 500))
    time_s = np.arange(len(dense)) / (DENSITY * modem.bandwidth_hz)

    def path(delay_s, speed_m_s):
        left_s = (time_s - delay_s) / (1 + speed_m_s / 1500)
        turn = np.exp(2j * np.pi * modem.carrier_hz * (left_s - time_s))
        return np.interp(left_s, time_s, dense, left=0, right=0) * turn

    links = zip(delays_s, speeds_m_s, strict=True)
    return np.array([0.5 * path(d, speed) + path(d + 0.002, speed) for d, speed in links])


@given(
    delay_s=st.floats(0, 0.01),
    speed_m_s=st.floats(-10, 10),
    carrier_hz=st.sampled_from([13e3, 100e3]),  # at which 10 m/s moves a chirp by 17 taps
    pause_s=st.sampled_from([None, 0.01]),
)
def test_the_chirps_give_the_first_arrival_and_the_speed(delay_s, speed_m_s, **settings):
    modem = Modem(blocks=3, **settings)
    sent = transmit(random_bits(np.random.default_rng(0), modem), modem)
    clock = synchronise(stream_of(recorded(sent, modem, [delay_s], [speed_m_s]), modem), modem)
    lead_s = modem.lead_taps / modem.bandwidth_hz
    assert clock.start_s + lead_s == pytest.approx(delay_s, abs=0.8 / modem.bandwidth_hz)
    assert 1500 * clock.stretch == pytest.approx(speed_m_s, abs=0.03)


def test_an_arrival_that_has_faded_at_the_first_chirp_is_still_the_first():
    modem = Modem(blocks=2)
    sent = transmit(random_bits(np.random.default_rng(0), modem), modem)
    faded_in = np.where(np.arange(len(sent)) > modem.preamble_samples, sent, 0)
    samples = recorded(sent, modem, [0.004], [0]) + 0.8 * recorded(faded_in, modem, [0.001], [0])
    clock = synchronise(stream_of(samples, modem), modem)
    assert (clock.start_s - 0.001) * modem.bandwidth_hz == pytest.approx(-modem.lead_taps, abs=0.5)


def test_the_two_ends_share_no_phase():
    modem, rng = Modem(blocks=1), np.random.default_rng(3)

    class Still:
        def receive(self, sent):
            return stream_of(recorded(sent, modem, [0], [0]), modem)

    taps = [send_packet(Still(), modem, Noise(), rng, snr_db=30).cir[0, 0, 32] for _ in range(12)]
    assert abs(np.mean(taps / np.abs(taps))) < 0.6


def test_a_noisy_array_of_samples_is_decoded_with_each_hydrophone_on_its_own_clock():
    modem, rng = Modem(blocks=4), np.random.default_rng(1)
    bits = random_bits(rng, modem)
    samples = recorded(transmit(bits, modem), modem, [0.001, 0.02], [10, -6])
    samples += signal.resample(0.03 * Noise().draw(rng, (2, 1, 9000))[:, 0], len(samples.T), axis=1)
    stream = stream_of(samples, modem)

    def ber(clock):
        windows = stream(clock, modem.layout.blocks, modem.window_samples)
        return count_errors(Receiver().decode(windows, modem), bits, modem) / modem.n_bits

    assert ber(synchronise(stream, modem)).max() == 0
    assert ber(Clock()).min() > 0.4


def test_a_packet_is_labelled_by_the_receiver_that_is_given():
    modem = Modem(blocks=2)

    class OneDeaf:
        def receive(self, sent):
            return stream_of(recorded(sent, modem, [0, 0], [0, 0]) * [[0], [100]], modem)

    def labels(receiver):
        rng = np.random.default_rng(2)
        packet = send_packet(OneDeaf(), modem, Noise(), rng, receiver=receiver)
        return to_dataset([packet], Provenance("simulated")).ber

    second_only = Receiver(combiner=lambda symbols: Symbols(symbols.values[1:], symbols.snr))
    assert labels(Receiver()) == pytest.approx([0.5, 0.5, 0, 0], abs=0.05)
    assert labels(second_only).tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize("shift", [0, 100, 250])
def test_the_first_arrival_is_the_first_clear_tap_near_the_bulk_of_the_energy(shift):
    profile = np.full((2, 256), 1e-4)
    profile[:, [0, 4, 10, 150]] = 0.04, 0.06, 1, 0.3  # too weak, first, strongest, far away
    profile[1] += 0.01  # in which 0.06 is no longer clear
    found = first_arrival_in_span(np.roll(profile, shift, axis=1), span=16)
    assert ((found - shift) % 256).tolist() == [4, 10]
