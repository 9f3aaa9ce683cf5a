"""Changes of setting that may cure each cause. Simulation decides which of them do."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from uwasim.link.constellations import BITS_PER_SYMBOL
from uwasim.link.modem import Modem, modem_with
from uwasim.scenario.recipe import Recipe

Ideas = Iterator[tuple[str, dict[str, object]]]  # each in words, and as settings

_FOLLOWERS = ("nulls", "lead_taps", "blocks")  # the modem's keys whose defaults follow others


def spelt_out(settings: dict[str, object], modem: Modem) -> dict[str, object]:
    """`settings`, with those of `modem`'s values whose defaults they would change.

    A recipe holds every key, but a user will apply the settings to a scenario that may not.
    """
    changes = {key: value for key, value in settings.items() if key.startswith("modem.")}
    kept = {}
    for key in (key for key in _FOLLOWERS if f"modem.{key}" not in changes):
        others, value = modem.model_dump(exclude={key}), getattr(modem, key)
        before, after = (getattr(modem_with(others, each), key) for each in ({}, changes))
        if before == value != after:
            kept[f"modem.{key}"] = value
    return settings | kept


def _against_noise(recipe: Recipe) -> Ideas:
    scenario = recipe.nominal()
    modem = scenario.modem
    yield from _louder(recipe)
    if scenario.geometry.hydrophones > 1 and modem.combiner == "none":
        yield "Combine the hydrophones", {"modem.combiner": "mrc"}
    if modem.estimator == "least-squares":
        yield "Estimate the channel as a few paths", {"modem.estimator": "omp"}
    if modem.bits_per_symbol > 1:
        names = list(BITS_PER_SYMBOL)
        simpler = names[names.index(modem.constellation) - 1]
        yield "Send fewer bits a symbol", {"modem.constellation": simpler}


def _against_multipath(recipe: Recipe) -> Ideas:
    modem = recipe.nominal().modem

    def guard(n_taps: float) -> dict[str, object]:
        """One that covers an equaliser of `n_taps` at today's bandwidth."""
        guard_s = float(f"{n_taps / modem.bandwidth_hz:.3g}")
        return {"modem.guard_s": guard_s} if guard_s > 1.05 * modem.guard_s else {}

    twice = guard(2 * modem.equaliser_taps)
    if covering := guard(modem.equaliser_taps):
        yield "Lengthen the guard to cover the equaliser", covering
    if modem.equaliser_share < 0.8:
        yield "Equalise more of the CIR", {"modem.equaliser_share": 1.0, **guard(modem.n_pilots)}
    if modem.pilot_spacing >= 4 and not modem.training_interval:
        denser = {"modem.pilot_spacing": modem.pilot_spacing // 2}
        yield "Lengthen the CIR with more pilots", denser | twice
    yield "Lengthen the CIR with longer blocks", _blocks_times(2, modem) | twice
    fourfold = _blocks_times(4, modem) | _shorter_packet(modem) | guard(4 * modem.equaliser_taps)
    yield "Make the blocks four times as long", fourfold
    if modem.training_interval:  # whose estimate would grow stale in longer blocks
        comb = _in_place_of_training(modem, 2 * modem.pilot_spacing) | twice
        yield "Put pilots in every block, and lengthen the CIR", comb
    if modem.lead_taps < (lead_taps := modem.equaliser_taps // 2):
        yield "Leave more room for early arrivals", {"modem.lead_taps": lead_taps}
    elif modem.lead_taps:
        yield "Leave less room for early arrivals", {"modem.lead_taps": lead_taps // 4}


def _against_change(recipe: Recipe) -> Ideas:
    modem = recipe.nominal().modem
    shorter = _blocks_times(0.5, modem)
    if modem.pilot_spacing >= 4 and not modem.training_interval:
        denser = {"modem.pilot_spacing": modem.pilot_spacing // 2}
        yield "Shorten the blocks, and keep the CIR's length", {**shorter, **denser}
    yield "Shorten the blocks and the CIR", {**shorter, "modem.lead_taps": modem.lead_taps // 2}
    yield from _fresher_estimate(modem)
    if modem.equaliser == "one-tap":
        yield "Equalise across neighbouring subcarriers", {"modem.equaliser": "banded"}
    yield "Search wider for each block's offset", {"modem.offset_search": modem.offset_search + 1}
    yield "Lower the carrier", {"modem.carrier_hz": round(0.6 * modem.carrier_hz)}


def _against_lost_timing(recipe: Recipe) -> Ideas:
    modem = recipe.nominal().modem
    if not modem.postambles:
        yield "Close the packet with a preamble, to measure the speed", {"modem.postambles": 1}
    if not modem.has_default_chirp:
        given = (key for key in ("preamble", "chirp_s", "chirp_hz") if getattr(modem, key))
        yield "Use the default chirp", {f"modem.{key}": None for key in given}
    for words, factor in (("Lengthen", 4), ("Shorten", 0.25)):
        chirp_s = float(f"{factor * modem.preamble_samples / modem.bandwidth_hz:.3g}")
        yield f"{words} the chirp", {"modem.chirp_s": chirp_s}
    yield "Shorten the packet", _shorter_packet(modem)
    yield "Search wider for each block's offset", {"modem.offset_search": modem.offset_search + 1}
    yield from _louder(recipe)


def _against_shadow(recipe: Recipe) -> Ideas:
    place = recipe.nominal().environment()
    depths_m = min(place.depth_at(0), place.depth_at(place.range_m)) * np.linspace(0.05, 0.95, 19)
    speeds = place.profile.speed_at(depths_m)
    axis_m = float(f"{depths_m[speeds.argmin()]:.3g}")  # refraction bends sound towards it
    receiver: dict[str, object] = {"geometry.receiver_depth_m": axis_m}
    yield "Move the receiver to where sound is slowest", receiver
    yield "Move both ends there", {"geometry.source_depth_m": axis_m, **receiver}
    for words, factor in (("Halve", 0.5), ("Quarter", 0.25)):
        range_m = np.multiply(recipe.table["geometry"]["range_m"], factor).tolist()
        yield f"{words} the range", {"geometry.range_m": range_m}


def _against_own_limits(recipe: Recipe) -> Ideas:
    """An arrival between two taps needs several, and a search on few nulls finds false offsets."""
    yield from _against_multipath(recipe)
    yield "Do not search for each block's offset", {"modem.offset_search": 0}


def _fresher_estimate(modem: Modem) -> Ideas:
    if modem.training_interval:
        comb = _in_place_of_training(modem, modem.pilot_spacing)
        yield "Put pilots in every block, and keep the CIR's length", comb
        lead = {"modem.lead_taps": modem.lead_taps // modem.pilot_spacing}
        yield (
            "Put pilots in every block, with a shorter CIR",
            {"modem.training_interval": 0, **lead},
        )
    if modem.training_interval > 1:
        yield "Train before every block", {"modem.training_interval": 1}


def _in_place_of_training(modem: Modem, factor: int) -> dict[str, object]:
    """A comb has fewer pilots than a training block, so its blocks must be longer."""
    return {"modem.training_interval": 0, **_blocks_times(factor, modem)}


def _blocks_times(factor: float, modem: Modem) -> dict[str, object]:
    return {f"modem.{key}": int(factor * getattr(modem, key)) for key in ("subcarriers", "nulls")}


def _shorter_packet(modem: Modem) -> dict[str, object]:
    return {"modem.blocks": modem.blocks_a_row * max(1, modem.n_rows // 4)}


def _louder(recipe: Recipe, gain_db: int = 6) -> Ideas:
    is_fixed = recipe.table["noise"]["snr_db"] is not None
    section, key = ("noise", "snr_db") if is_fixed else ("transducer", "level_db")
    level_db = np.add(recipe.table[section][key], gain_db).round(6).tolist()
    yield f"Send {gain_db} dB louder", {f"{section}.{key}": level_db}


# For each cause, rounds of ideas. A later round is tried only if the earlier ones fail.
IDEAS: dict[str, tuple[Callable[[Recipe], Ideas], ...]] = {
    "noise": (_against_noise, partial(_louder, gain_db=20), partial(_louder, gain_db=40)),
    "multipath": (_against_multipath,),
    "change": (_against_change,),
    "synchronisation": (_against_lost_timing,),
    "shadow": (_against_shadow,),
    "other": (_against_own_limits,),
}
