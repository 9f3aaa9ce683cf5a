"""Finding when a packet starts, and how much motion has stretched it."""

from functools import lru_cache

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes, Floats, Ints
from uwasim.link.arrivals import first_arrival_in_span, rolled
from uwasim.link.doppler import (
    MAX_STRETCH,
    preamble_trials,
    stretch_from_phases,
    stretch_from_pilots,
    stretched_preambles,
)
from uwasim.link.layout import Layout
from uwasim.link.modem import Modem
from uwasim.link.preamble import preamble
from uwasim.link.stream import Clock, Starts, Stream
from uwasim.support.numerics import fft_size, parabola_top

OVERSAMPLING = 2  # a power profile has twice the signal's bandwidth
_FIRST_BLOCKS, _SPREAD_BLOCKS = 2, 5  # whose pilots give a rough stretch, and then a fine one
_FINE_SPACINGS = 1.5  # how far the fine stretch may be from the rough one
_ENOUGH_SYMBOLS = 4000  # whose phases give the finest


def synchronise(
    stream: Stream,
    modem: Modem,
    layout: Layout | None = None,
    sent: Complexes | None = None,
    turns: Complexes | None = None,
    blocks: Stream | None = None,
) -> Clock:
    """Set each hydrophone's clock so that its windows open `opening_taps` before a first arrival.

    A matched filter gives the delay profile at each preamble. Its shift from the preambles to the
    postambles gives the stretch. Without postambles, the blocks correct what the preambles give.

    Args:
        layout: The packet's, if it is not `modem.layout`.
        sent: As in `Receiver.decode`. Only its pilots are read.
        turns: For each block, what undoes any step that the sender gave the carrier's phase.
        blocks: The stream from which to read the blocks, if it is not `stream`.
    """
    layout = layout or modem.layout
    if modem.has_default_chirp and len(layout.leading) == len(layout.closing) == 1:
        return _between_two_chirps(stream, modem, layout.closing[0])
    clock = _timed(stream, modem, layout, _stretch_from_preambles(stream, modem, layout))
    if layout.closing:
        return clock
    carriers, blocks = modem.carriers, blocks or stream
    known = carriers.pilot_symbols if sent is None else sent.take(carriers.pilots, axis=-1)
    pilots = np.broadcast_to(known, (len(layout.blocks), modem.n_pilots))
    stretch = _stretch_from_blocks(blocks, modem, layout, clock, pilots)
    if modem.training_interval and modem.offset_search:
        rough = Clock(clock.start_s, stretch)
        stretch = _stretch_from_rows(blocks, modem, layout, rough, pilots, turns)
    return clock if np.all(stretch == clock.stretch) else _timed(stream, modem, layout, stretch)


def _between_two_chirps(stream: Stream, modem: Modem, apart: float) -> Clock:
    """The default chirp bears Doppler so well that one reading gives both stretch and start."""
    n_chirp, most_drift = modem.preamble_samples, int(MAX_STRETCH * apart) + 1
    n_samples = fft_size(
        2 * (modem.n_pilots + most_drift) + max(n_chirp // 2, n_chirp - modem.n_pilots)
    )
    sooner = (n_samples - n_chirp) // 2
    heard = stream(Clock(), (-sooner, apart - sooner), n_samples)
    amplitude = _amplitude(scipy.fft.fft(heard) * _matched(modem, n_samples))

    drift = _drift(amplitude, OVERSAMPLING * most_drift)
    stretch = drift / (OVERSAMPLING * apart)
    profile = amplitude[:, 0] ** 2 + _advanced(amplitude[:, 1], drift) ** 2
    # The filter times a chirp's middle, and takes a Doppler shift downwards for more delay.
    bias = stretch * n_chirp * (0.5 + modem.carrier_hz / modem.bandwidth_hz)
    start = first_peak(profile, modem) / OVERSAMPLING - sooner - bias - modem.opening_taps
    return Clock(start / modem.bandwidth_hz, stretch)


def _stretch_from_preambles(stream: Stream, modem: Modem, layout: Layout) -> Floats:
    """From the best filter of a bank, then from the drift along a train, then between trains."""
    trials = preamble_trials(modem)
    if len(trials) == len(layout.preambles) == 1:
        return trials
    spectra, _ = _around_preambles(stream, Clock(), modem, layout)
    n_fft = spectra.shape[-1]
    filters = _bank(modem, n_fft)
    ends = spectra[:, sorted({0, len(layout.preambles) - 1})]
    focus = [(_profiles(ends * each, modem).astype(float) ** 4).sum((1, 2)) for each in filters]
    best = np.argmax(focus, axis=0)
    profiles, stretch = _profiles(spectra * filters[best, None], modem), trials[best]
    train, starts = max(_trains(profiles, layout), key=lambda each: len(each[1]))
    if len(starts) > 1:
        stretch = _stretch_between(train[:, [0, -1]], starts[-1] - starts[0])
    if layout.closing:
        both = [_in_common(*each, stretch) for each in _trains(profiles, layout)]
        stretch = _stretch_between(np.stack(both, axis=1), layout.closing[0])
    return np.asarray(stretch)


def _timed(stream: Stream, modem: Modem, layout: Layout, stretch: Floats) -> Clock:
    """The clock of this stretch. Once that is undone, any preamble matches and none is biased."""
    spectra, sooner = _around_preambles(stream, Clock(0.0, stretch), modem, layout)
    profiles = _profiles(spectra * _matched(modem, spectra.shape[-1]), modem)
    trains = [_in_common(*each, np.zeros(len(profiles))) for each in _trains(profiles, layout)]
    if layout.closing:  # the drift is measured best when next to none is left
        drift = _drift(np.stack(trains, axis=1), OVERSAMPLING)
        stretch = stretch + drift / (OVERSAMPLING * layout.closing[0])
    first = first_peak(np.square(trains).sum(axis=0), modem) / OVERSAMPLING
    start_s = (first - sooner - modem.opening_taps) * (1 + stretch) / modem.bandwidth_hz
    return Clock(start_s, np.broadcast_to(stretch, start_s.shape))


def _stretch_from_blocks(
    stream: Stream, modem: Modem, layout: Layout, clock: Clock, pilots: Complexes
) -> Floats:
    """First from the earliest blocks, which cannot have drifted far, and then from all along."""
    starts = np.array(layout.blocks)
    piloted = np.arange(0, len(starts), modem.training_interval + 1)
    searches = [(piloted[:_FIRST_BLOCKS], MAX_STRETCH)]
    if len(piloted) > _FIRST_BLOCKS:
        spacings = (modem.carrier_hz / modem.bandwidth_hz + 0.5) * modem.subcarriers
        spread = np.unique(np.linspace(0, len(piloted) - 1, _SPREAD_BLOCKS).round().astype(int))
        searches.append((piloted[spread], min(_FINE_SPACINGS / spacings, MAX_STRETCH)))
    for chosen, most in searches:
        windows = stream(clock, starts[chosen].tolist(), modem.window_samples)
        more = np.array([stretch_from_pilots(w, pilots[chosen], modem, most) for w in windows])
        clock = Clock(clock.start_s, clock.stretch + more * (1 + clock.stretch))
    return np.asarray(clock.stretch)


def _stretch_from_rows(
    stream: Stream,
    modem: Modem,
    layout: Layout,
    clock: Clock,
    pilots: Complexes,
    turns: Complexes | None,
) -> Floats:
    """A training block's estimate lasts only if the phase keeps still, which needs a finer one."""
    rows = np.arange(len(layout.blocks)).reshape(-1, modem.training_interval + 1)
    rows = rows[: -(-_ENOUGH_SYMBOLS // (rows.shape[1] * modem.n_pilots))]
    windows = stream(clock, layout.blocks[: rows.size], modem.window_samples)
    if turns is not None:
        windows *= turns[: rows.size, None]
    more = np.array([stretch_from_phases(each[rows], pilots[rows], modem) for each in windows])
    return np.asarray(clock.stretch + more * (1 + clock.stretch))


def _around_preambles(
    stream: Stream, clock: Clock, modem: Modem, layout: Layout
) -> tuple[Complexes, int]:
    """The FFT of a window about each preamble, and how much sooner than it the window opens."""
    n_preamble = layout.preamble_samples
    sweep_bias = n_preamble * (1 + modem.carrier_hz / modem.bandwidth_hz)
    reach = max(modem.n_pilots, 16) + int(MAX_STRETCH * (layout.preambles[-1] + sweep_bias))
    n_samples = fft_size(2 * reach + n_preamble)
    sooner = (n_samples - n_preamble) // 2
    opens = [start - sooner for start in layout.preambles]
    return scipy.fft.fft(stream(clock, opens, n_samples)), sooner


def _amplitude(matched: Complexes) -> Floats:
    rising = scipy.fft.fftshift(matched, axes=-1)
    return np.asarray(abs(scipy.fft.ifft(rising, OVERSAMPLING * matched.shape[-1])))


def _profiles(matched: Complexes, modem: Modem) -> Floats:
    """The amplitude at those delays at which the whole preamble lies inside the window."""
    return _amplitude(matched)[..., : -OVERSAMPLING * modem.preamble_samples]


def _trains(profiles: Floats, layout: Layout) -> list[tuple[Floats, Starts]]:
    """The profiles and the starts of the preambles, and then those of any postambles."""
    parts = np.split(profiles, [len(layout.leading)], axis=1)
    return [each for each in zip(parts, (layout.leading, layout.closing), strict=True) if each[1]]


def _in_common(train: Floats, starts: Starts, stretch: Floats) -> Floats:
    """The least of a train's profiles, in which a neighbour cannot pass for an echo."""
    drifts = OVERSAMPLING * np.outer(np.subtract(starts, starts[0]), stretch)
    return np.asarray(np.min([*map(_advanced, train.swapaxes(0, 1), drifts)], axis=0))


def _advanced(profiles: Floats, drift: Floats) -> Floats:
    return rolled(profiles, np.rint(drift).astype(int), profiles.shape[1])


def _stretch_between(pair: Floats, apart: float) -> Floats:
    return _drift(pair, OVERSAMPLING * (int(MAX_STRETCH * apart) + 1)) / (OVERSAMPLING * apart)


def first_peak(profile: Floats, modem: Modem) -> Ints:
    """The top of the rise on which each row's first arrival lies."""
    span = OVERSAMPLING * (modem.equaliser_taps - modem.lead_taps)
    first = first_arrival_in_span(profile, span)
    after = rolled(profile, first, span)
    return np.asarray(first + (after[:, :-1] >= after[:, 1:]).argmax(axis=1))


def _drift(amplitude: Floats, limit: int) -> Floats:
    """How many taps each hydrophone's second profile lags its first, to a fraction of a tap."""
    # Amplitudes, not powers, so that one arrival that fades in does not outvote the pattern.
    spectra = scipy.fft.rfft(amplitude)
    correlation = scipy.fft.irfft(spectra[:, 1] * spectra[:, 0].conj())
    lags = np.arange(-limit, limit + 1)
    best = lags[correlation[:, lags].argmax(axis=1)]
    return np.array(
        [k + parabola_top(row, k, 0.5) for row, k in zip(correlation, best, strict=True)]
    )


@lru_cache(maxsize=8)
def _matched(modem: Modem, n_fft: int) -> Complexes:
    return scipy.fft.fft(preamble(modem), n_fft).conj()


@lru_cache(maxsize=2)
def _bank(modem: Modem, n_fft: int) -> Complexes:
    return stretched_preambles(modem, preamble_trials(modem), n_fft).conj()
