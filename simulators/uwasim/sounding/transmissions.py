"""From each channel's arrivals to transmissions, which the channels may hear at different times."""

from dataclasses import replace

import numpy as np

from uwadata.arrays import Floats, Ints
from uwadata.errors import UserError
from uwasim.sounding.detection import Arrival
from uwasim.sounding.search import MIN_TAPS, Search

ECHO_HORIZON_S = 0.25
ECHO_POWER = 0.25
MAX_LAG_S = 2.0  # from one channel to another: 3 km of water
# The share of a repeating probe's period that its CIR fills. Towards 1 the taps grow noisy.
_USUAL_FILL, _MOST_FILL = 0.75, 0.95


def within_period(search: Search, arrivals: list[list[Arrival]]) -> Search:
    """The search, with a CIR that ends before the next probe of a steady train begins."""
    period_s = search.min_interval_s or _period_s(max(arrivals, key=len), search)
    period = max(period_s, search.probe.duration_s) * search.probe.bandwidth_hz
    if search.taps is None and MIN_TAPS <= _USUAL_FILL * period < search.n_taps:
        return replace(search, taps=int(_USUAL_FILL * period))
    if search.n_taps > _MOST_FILL * period:
        raise UserError(
            f"The probe repeats every {period:.0f} taps, which is too soon for a CIR of "
            f"{search.n_taps}. Lower --taps, or send a longer probe or leave gaps."
        )
    return search


def _period_s(arrivals: list[Arrival], search: Search) -> float:
    """The usual interval, if a fair share of them are as long as the one before."""
    probes = _distinct(arrivals, replace(search, taps=MIN_TAPS))
    intervals_s = np.diff([probe.time_s for probe in probes])
    steady_s = intervals_s[1:][abs(np.diff(intervals_s)) * search.probe.bandwidth_hz < 2]
    return float(np.median(steady_s)) if len(steady_s) > len(intervals_s) / 4 else np.inf


def transmissions(arrivals: list[list[Arrival]], search: Search) -> list[list[Arrival]]:
    """Each transmission's strongest arrival on every channel, in order.

    A channel that missed one gets an arrival of no power, at the time when it was due.
    """
    heard = [_distinct(channel, search) for channel in arrivals]
    times_s = np.empty(0)  # of the transmissions, by the clock of the channel that heard most
    found: list[dict[int, Arrival]] = []
    lags_s = np.zeros(len(heard))
    for channel in sorted(range(len(heard)), key=lambda c: -len(heard[c])):
        own_s = np.array([arrival.time_s for arrival in heard[channel]])
        matches = np.full(len(own_s), -1)
        if found and heard[channel]:
            lags_s[channel], matches = _matched(own_s, times_s)
        for arrival, match in zip(heard[channel], matches, strict=True):
            if match < 0:
                found.append({channel: arrival})
            else:
                found[match][channel] = arrival
        times_s = np.append(times_s, own_s[matches < 0] - lags_s[channel])
    return [
        [found[i].get(c, Arrival(times_s[i] + lag_s, 1.0, 0.0)) for c, lag_s in enumerate(lags_s)]
        for i in np.argsort(times_s)
    ]


def _matched(own_s: Floats, known_s: Floats) -> tuple[float, Ints]:
    """How much later a channel hears, and which known transmission each arrival is, or -1."""
    lags_s = own_s - known_s[_nearest(own_s, known_s)]
    lag_s = np.clip(np.quantile(lags_s, 0.5, method="lower"), -MAX_LAG_S, MAX_LAG_S)
    nearest = _nearest(own_s - lag_s, known_s)
    mutual = _nearest(known_s, own_s - lag_s)[nearest] == np.arange(len(own_s))
    leeway_s = np.diff(np.sort(known_s)).min(initial=MAX_LAG_S) / 2
    return lag_s, np.where(mutual & (abs(own_s - lag_s - known_s[nearest]) < leeway_s), nearest, -1)


def _nearest(times_s: Floats, among_s: Floats) -> Ints:
    order = np.argsort(among_s)
    return order[np.searchsorted((among_s[order][:-1] + among_s[order][1:]) / 2, times_s)]


def _distinct(arrivals: list[Arrival], search: Search) -> list[Arrival]:
    """The strongest arrival of each transmission on one channel, without its echoes."""
    times_s = np.array([arrival.time_s for arrival in arrivals])
    powers = np.array([arrival.power for arrival in arrivals])
    horizon_s = 0 if search.min_interval_s else max(ECHO_HORIZON_S, 1.1 * search.probe.duration_s)

    def near(span_s: float) -> list[slice]:
        return list(map(slice, *np.searchsorted(times_s, [times_s - span_s, times_s + span_s])))

    echoing, exclusive = near(horizon_s), near(search.exclusive_s)
    kept = np.zeros(len(arrivals), bool)
    for index in np.argsort(-powers):
        is_echo = (ECHO_POWER * powers[echoing[index]] > powers[index]).any()
        kept[index] = not (is_echo or kept[exclusive[index]].any())
    return [arrivals[index] for index in np.flatnonzero(kept)]
