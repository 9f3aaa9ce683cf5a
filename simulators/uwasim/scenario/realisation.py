"""One packet at sea: from its Scenario to its channel and its noise."""

from collections.abc import Callable

import numpy as np

from uwadata.arrays import Complexes, Floats, Ints
from uwadata.errors import UserError
from uwasim.link.noise import Noise
from uwasim.propagation.eigenrays import Eigenrays, sum_over_bounces
from uwasim.propagation.environment import Environment
from uwasim.propagation.water import absorption_db_per_m
from uwasim.scenario.schema import Arrival, Scenario, as_eigenrays
from uwasim.sea.band import BAND
from uwasim.sea.channel import SeaChannel
from uwasim.sea.draws import Draws, FreshDraws
from uwasim.sea.paths import moving_paths
from uwasim.sea.reverberation import diffuse_tail, doppler_spread_hz, tail_profile

MAX_RAYS = 128
MAX_ABSORPTION_DB = 200
_KEPT_ENERGY = 0.995
_SILENCE = as_eigenrays((Arrival(delay_s=0, amplitude_re=0),))


def ambient_noise(scenario: Scenario) -> tuple[Noise, float]:
    """The noise behind the receive filter: its shape, and its rms in band, in micropascals."""
    modem = scenario.modem
    frequency_hz = modem.carrier_hz + BAND * modem.bandwidth_hz
    density = scenario.noise.density_upa2_hz(frequency_hz, scenario.sea.wind_on_water_m_s)
    density = density * scenario.receive_filter.power_gain
    power = np.trapezoid(density, frequency_hz)
    return Noise(_across_band(density), scenario.noise.alpha), float(np.sqrt(power))


def sea_channel(
    scenario: Scenario, time_s: float, rng: np.random.Generator, unit_upa: float = 1.0
) -> SeaChannel:
    """Draw the channel from a block of unit power to the pressure at the hydrophones."""
    return channel_from(FreshDraws(rng), scenario, time_s, unit_upa)


def channel_from(draws: Draws, scenario: Scenario, time_s: float, unit_upa: float) -> SeaChannel:
    modem, place = scenario.modem, scenario.environment(time_s)
    rays = scenario.eigenrays(place)
    rays = rays if len(rays) else _SILENCE
    gain, absorption_tilt_db = _attenuated(rays, place, scenario)
    gain = gain * 10 ** (scenario.transducer.level_db / 20) / unit_upa

    # Rays that are too many or too weak to follow one by one stray into the diffuse tail.
    energy = np.abs(gain) ** 2
    lag_s = rays.delay_s - rays.delay_s[energy.argmax()]
    energy[np.abs(lag_s) > modem.blocks_s] = 0  # these miss the packet
    kept, stray = _strongest_and_others(energy)
    coherent = 1 - scenario.reverberation.share
    paths = moving_paths(
        rays[kept],
        gain[kept] * np.sqrt(coherent),
        place,
        scenario.sea,
        scenario.bottom.roughness_m,
        scenario.motion,
        scenario.geometry.hydrophone_offsets_m,
        draws,
    )
    profile = tail_profile(
        scenario.reverberation.share,
        scenario.reverberation.decay_s * modem.bandwidth_hz,
        lag_s[stray] * modem.bandwidth_hz,
        coherent * energy[stray] / energy.sum(),
    )
    spread_hz = doppler_spread_hz(scenario.sea, scenario.motion, modem.carrier_hz)
    tail = diffuse_tail(energy.sum() * profile, spread_hz, scenario.geometry.hydrophones, draws)
    response = scenario.transducer.power_gain * scenario.receive_filter.power_gain
    band_gain = _across_band(np.sqrt(response) * 10 ** (-absorption_tilt_db / 20))
    return SeaChannel(paths, tail, band_gain, modem)


def _attenuated(
    rays: Eigenrays, place: Environment, scenario: Scenario
) -> tuple[Complexes, Floats]:
    """Each ray's gain at the carrier, and how the strongest one's absorption tilts the band."""
    modem, water = scenario.modem, scenario.water
    depth_m = (place.source_depth_m + place.receiver_depth_m) / 2
    frequency_hz = modem.carrier_hz + BAND * modem.bandwidth_hz
    db_per_m = absorption_db_per_m(
        frequency_hz, water.temperature_c, water.salinity_ppt, depth_m, water.ph
    )
    at_carrier = db_per_m[len(BAND) // 2]
    length_m = rays.delay_s * place.profile.speed_at(depth_m)
    if (least_db := db_per_m[-1] * length_m.min()) > MAX_ABSORPTION_DB:
        raise UserError(
            f"The water absorbs {least_db:,.0f} dB at the top of the band, so nothing would be "
            "heard. Shorten geometry.range_m or lower modem.carrier_hz."
        )
    sines = np.sin(np.radians(rays.surface_grazing_deg))
    bubbles_db = scenario.sea.bubble_loss_db(sines, modem.carrier_hz)
    from_above = np.maximum(np.sin(np.radians(rays.arrival_angle_deg)), 0)
    baffle_db = scenario.geometry.baffle_db * from_above
    loss_db = at_carrier * length_m + sum_over_bounces(bubbles_db, rays.surface_bounces) + baffle_db
    gain = rays.amplitude * 10 ** (-loss_db / 20)
    return gain, (db_per_m - at_carrier) * length_m[np.abs(gain).argmax()]


def _strongest_and_others(energy: Floats) -> tuple[Ints, Ints]:
    """The fewest rays that hold nearly all of the energy, and the others that hold any."""
    order = np.argsort(-energy, kind="stable")
    held = np.cumsum(energy[order])
    n_kept = min(MAX_RAYS, 1 + int(np.searchsorted(held, _KEPT_ENERGY * held[-1])))
    return np.sort(order[:n_kept]), order[n_kept : np.count_nonzero(energy)]


def _across_band(values: Floats) -> Callable[[Floats], Floats]:
    return lambda frequency: np.interp(frequency, BAND, values)
