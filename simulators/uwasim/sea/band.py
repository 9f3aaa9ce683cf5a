"""What colours the band: the transducer, the receive filter and the sea's own noise."""

from functools import cached_property

import numpy as np
from pydantic import Field

from uwadata.arrays import Floats
from uwasim.support.settings import Settings

BAND = np.linspace(-0.5, 0.5, 129)  # in bandwidths from the carrier, which is its middle


class BandShape(Settings):
    """A zero-phase response whose three parts add in decibels."""

    tilt_db: float = Field(0.0, ge=-60, le=60)  # the top of the band over the bottom
    edge_loss_db: float = Field(0.0, ge=0, le=60)  # a parabola: both edges below the middle
    gain_db: tuple[float, ...] = Field((0.0,), min_length=1)  # evenly spaced, edge to edge

    @cached_property
    def power_gain(self) -> Floats:
        """At each frequency of BAND. Its mean is 1."""
        table_db = np.interp(BAND, np.linspace(-0.5, 0.5, len(self.gain_db)), self.gain_db)
        level_db = table_db + self.tilt_db * BAND - self.edge_loss_db * (2 * BAND) ** 2
        gain = 10 ** ((level_db - level_db.max()) / 10)
        return np.asarray(gain / gain.mean())


class Transducer(BandShape):
    level_db: float = Field(165.0, ge=0, le=240)  # re 1 uPa at 1 m, rms, over the whole band


class Ambient(Settings):
    excess_db: float = Field(0.0, ge=-60, le=100)  # boats, rain, shrimp, the receiver itself
    shipping: float = Field(0.5, ge=0, le=1)  # distant traffic, from none to heavy
    alpha: float = Field(2.0, ge=1.1, le=2)  # 2 is Gaussian; snapping shrimp are near 1.8
    snr_db: float | None = Field(None, ge=-40, le=100)  # if set, overrides the source's level

    def density_upa2_hz(self, frequency_hz: Floats, wind_m_s: float) -> Floats:
        """The four terms of Stojanovic (2006): 44.3 dB at 10 kHz in a wind of 4 m/s."""
        khz = frequency_hz / 1e3
        turbulence = 10**1.7 / khz**3
        shipping = 10 ** (3 + 2 * self.shipping) * khz**2.6 / (khz + 0.03) ** 6
        wind = 10 ** (5 + 0.75 * np.sqrt(wind_m_s)) * khz**2 / (khz + 0.4) ** 4
        thermal = 10**-1.5 * khz**2
        return np.asarray(10 ** (self.excess_db / 10) * (turbulence + shipping + wind + thermal))
