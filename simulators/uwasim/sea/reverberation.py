"""The diffuse tail: sound scattered off the eigenrays, which arrives late and from all sides."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from uwadata.arrays import Complexes, Floats
from uwasim.sea.draws import Draws
from uwasim.sea.paths import Motion, Surface
from uwasim.support.numerics import phasors
from uwasim.support.settings import Settings

_N_LINES = 8
_LINES = ndtri((np.arange(_N_LINES) + 0.5) / _N_LINES)  # of equal energy, in a Gaussian spectrum
_LINES_RMS = _LINES.std()
_CUT_OFF = 1e-3  # of the channel's energy: the tail ends when less than this is left of it
_TYPICAL_GRAZING_RAD = np.radians(15)
_SOUND_SPEED_M_S = 1500.0


class Reverberation(Settings):
    level_db: float = Field(-20.0, le=10)  # the tail's energy over the rays'
    decay_s: float = Field(0.015, gt=0, le=1)  # to fall by 10 dB

    @property
    def share(self) -> float:
        """The part of the channel's energy that is diffuse."""
        return 1 / (1 + 10 ** (-max(self.level_db, -300) / 10))


@dataclass(frozen=True)
class Tail:
    """h(t, tap) = sum over lines of taps exp(2j pi doppler_hz t), a tap every baseband sample."""

    taps: Complexes  # (hydrophone, line, tap)
    doppler_hz: Floats  # (line)

    def later(self, elapsed_s: float) -> "Tail":
        return Tail(self.taps * phasors(elapsed_s * self.doppler_hz)[:, None], self.doppler_hz)


def doppler_spread_hz(surface: Surface, motion: Motion, carrier_hz: float) -> float:
    """The tail's rms Doppler: that of one surface bounce at a typical angle, and the platform's."""
    sine, cosine = np.sin(_TYPICAL_GRAZING_RAD), np.cos(_TYPICAL_GRAZING_RAD)
    heave_m_s = 2 * np.pi * motion.heave_m / motion.period_s / np.sqrt(2)
    speeds = [2 * sine * surface.wave_speed_m_s, sine * heave_m_s, (1 - cosine) * motion.speed_m_s]
    return float(np.linalg.norm(speeds)) * carrier_hz / _SOUND_SPEED_M_S


def tail_profile(
    share: float, decay_taps: float, stray_taps: Floats, stray_shares: Floats
) -> Floats:
    """The tail's share of the channel's energy at each tap after the strongest ray.

    It is an exponential that holds `share`, and the stray rays, each at its own delay.
    """
    n_taps = 1 + int(decay_taps * np.log10(max(10 * share / _CUT_OFF, 1)))
    decay = 10 ** (-np.arange(n_taps) / decay_taps)
    profile = np.bincount(np.maximum(stray_taps, 0).astype(int), stray_shares, minlength=n_taps)
    profile = profile.astype(float)  # with no stray, bincount gives integers
    profile[:n_taps] += share * decay / decay.sum()
    held = np.cumsum(profile)
    end = np.searchsorted(held, held[-1] - _CUT_OFF)
    return np.asarray(profile[: end + 1] * (held[-1] / max(held[end], 1e-300)))


def diffuse_tail(energy: Floats, spread_hz: float, n_hydrophones: int, draws: Draws) -> Tail:
    """Rayleigh taps of this mean `energy`, with a Gaussian Doppler spectrum."""
    amplitude = np.sqrt(energy / _N_LINES).astype(np.float32)
    taps = amplitude * draws.of_tail((n_hydrophones, _N_LINES, len(energy)))
    return Tail(taps, spread_hz * _LINES / _LINES_RMS)
