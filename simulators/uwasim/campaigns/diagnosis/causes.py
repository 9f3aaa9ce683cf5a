"""The BER that each cause adds, from sending the same blocks with each one on and off."""

from dataclasses import replace
from itertools import permutations

import numpy as np

from uwadata.arrays import Complexes, Floats, Ints
from uwasim.campaigns.crossing import Crossing, part_of
from uwasim.campaigns.echoes import SplitChannel
from uwasim.link.arrivals import first_arrival_in_span
from uwasim.link.receiver import Receiver
from uwasim.link.reception import count_errors
from uwasim.link.stream import Clock
from uwasim.link.waveform import random_bits, transmit
from uwasim.sea.channel import SeaChannel
from uwasim.support.numerics import mean_power, phasors

_QUIET = 1e-3  # what stands for no noise, over the signal's rms: a receiver divides by its noise
_STEPS_A_TAP = 2  # in which a packet's start is placed


def switched_ber(
    crossing: Crossing, hydrophones: Ints, rows: Ints, rng: np.random.Generator
) -> Floats:
    """The BER of these rows on the true clock, with the axes (noise, multipath, change).

    Index 0 has that cause off, and 1 has it on. All eight share their bits and noise.
    """
    modem = crossing.scenario.modem
    bits = random_bits(rng, modem)
    sent = transmit(bits, modem)
    channels = [_on_one_hydrophone(crossing.channel, hydrophone) for hydrophone in hydrophones]
    links = [(SplitChannel.of(channel, sent), _true_clock(channel)) for channel in channels]
    starts = np.reshape(modem.layout.blocks, (modem.n_rows, -1))[rows]
    by_row = [np.stack([_versions(*link, sent, row) for link in links], 2) for row in starts]
    clean = np.concatenate(by_row, axis=3)  # (multipath, change, hydrophone, block, sample)

    power = float(mean_power(clean[1, 1]).mean()) * modem.window_samples / modem.subcarriers
    if (snr_db := crossing.scenario.noise.snr_db) is not None and power:
        clean, power = clean * (10 ** (snr_db / 10) / power) ** 0.5, 10 ** (snr_db / 10)
    noise = crossing.noise.draw(rng, clean.shape[2:])
    noises = noise * (_QUIET * power**0.5 or 1), noise
    ber = np.empty((2, 2, 2))
    for on in np.ndindex(ber.shape):
        decoded = Receiver.of(modem).decode(clean[on[1:]] + noises[on[0]], modem)
        ber[on] = count_errors(decoded, bits[rows], modem).mean() / modem.n_bits
    return ber


def shapley_values(ber: Floats) -> Floats:
    """What switching on each axis adds, as a mean over every order of switching them on.

    Causes do together what neither does alone, and this splits that evenly between them.
    """
    added, orders = np.zeros(ber.ndim), list(permutations(range(ber.ndim)))
    for order in orders:
        on = [0] * ber.ndim
        for cause in order:
            before = ber[tuple(on)]
            on[cause] = 1
            added[cause] += ber[tuple(on)] - before
    return added / len(orders)


def _versions(whole: SplitChannel, clock: Clock, sent: Complexes, starts: Floats) -> Complexes:
    """One row's windows without noise, with the axes (multipath, change, block, sample)."""
    modem = whole.near.modem
    time_s = (starts.mean() + modem.subcarriers / 2) / modem.bandwidth_hz
    reached = SplitChannel(_within_reach(whole.near, _delays_s(whole.near, clock, time_s)), None)
    windows = [
        version.receive(sent)(its_clock, list(starts), modem.window_samples)
        for moving in (reached, whole)
        for version, its_clock in (
            (replace(moving, near=_frozen(moving.near, clock, time_s)), Clock()),
            (moving, clock),
        )
    ]
    return np.reshape(windows, (2, 2, len(starts), -1))


def _on_one_hydrophone(channel: SeaChannel, hydrophone: int) -> SeaChannel:
    paths = replace(channel.paths, delay_s=channel.paths.delay_s[[hydrophone]])
    tail = replace(channel.tail, taps=channel.tail.taps[[hydrophone]])
    return replace(channel, paths=paths, tail=tail)


def _delays_s(channel: SeaChannel, clock: Clock, time_s: float) -> Floats:
    """Each path's delay at one instant of `clock`."""
    true_s = clock.stream_time_s(np.array([time_s]))
    return np.asarray(channel.paths.delays_s(true_s)[0, 0] - (true_s.item() - time_s))


def _true_clock(channel: SeaChannel) -> Clock:
    """The clock that the receiver would set if it knew the paths."""
    modem, energy = channel.modem, abs(channel.paths.gain) ** 2 + 1e-30
    first_s, last_s = modem.first_block_s, modem.first_block_s + modem.blocks_s
    drift_s = _delays_s(channel, Clock(), last_s) - _delays_s(channel, Clock(), first_s)
    rate = np.average(drift_s, weights=energy) / modem.blocks_s
    stretch = float(rate / (1 - rate))

    step_hz = _STEPS_A_TAP * modem.bandwidth_hz
    steps = np.rint(step_hz * _delays_s(channel, Clock(0.0, stretch), (first_s + last_s) / 2))
    span = _STEPS_A_TAP * (modem.equaliser_taps - modem.lead_taps)
    after = (steps - steps.min()).astype(int)
    profile = np.pad(np.bincount(after, energy).astype(float), span)
    first = first_arrival_in_span(profile[None], span).item() - span + steps.min()
    return Clock(first / step_hz - modem.opening_taps / modem.bandwidth_hz, stretch)


def _within_reach(channel: SeaChannel, delays_s: Floats) -> SeaChannel:
    """Without whatever arrives outside the equaliser's taps or past the guard."""
    modem, paths = channel.modem, channel.paths
    equalised = modem.equaliser_taps - (modem.lead_taps - modem.opening_taps)
    reach = min(equalised, modem.period_samples - modem.subcarriers)
    taps, main = delays_s * modem.bandwidth_hz, abs(paths.gain).argmax()
    is_kept = (taps > -1) & (taps < reach + 1)
    is_kept[main] = True  # the tail follows it
    return part_of(channel, is_kept, max(1, int(reach - taps[main])))


def _frozen(channel: SeaChannel, clock: Clock, time_s: float) -> SeaChannel:
    """The channel as it is at one instant of `clock`, held still."""
    paths, tail, delays_s = channel.paths, channel.tail, _delays_s(channel, clock, time_s)
    taps = tail.taps * phasors(time_s * tail.doppler_hz)[:, None]
    still = replace(
        paths, delay_s=delays_s[None], delay_rate=0 * paths.delay_rate, wobble_s=0 * paths.wobble_s
    )
    return replace(
        channel, paths=still, tail=replace(tail, taps=taps, doppler_hz=0 * tail.doppler_hz)
    )
