"""What lies below and above the water, and how it reflects a plane wave."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from uwadata.arrays import Complexes
from uwasim.propagation.limits import check_within

DB_PER_NEPER = 20 / math.log(10)
PERFECT_REFLECTIONS = {"vacuum": -1.0, "rigid": 1.0}


@dataclass(frozen=True)
class HalfSpace:
    """A uniform fluid or solid that bounds the water, such as air or ice above it.

    Parameters
    ----------
    speed_m_s
        The speed of sound in it, in m/s.
    density_kg_m3
        Its density in kg/m³. Bellhop's files give g/cm³, which is a thousand times less.
    attenuation_db_per_wavelength
        The attenuation of sound in it, in decibels per wavelength.
    shear_speed_m_s
        The speed of shear waves in m/s. It is 0 for a fluid.
    shear_attenuation_db_per_wavelength
        The attenuation of shear waves, in decibels per wavelength.

    Examples
    --------
    >>> ice = uwasim.HalfSpace(3500, 900, 0.4, shear_speed_m_s=1800)
    >>> ice.density_kg_m3
    900
    """

    speed_m_s: float
    density_kg_m3: float
    attenuation_db_per_wavelength: float
    shear_speed_m_s: float = 0.0
    shear_attenuation_db_per_wavelength: float = 0.0

    _NAME: ClassVar[str] = "half-space"
    _LEAST_KG_M3: ClassVar[float] = 0.1

    def __post_init__(self) -> None:
        # Shear any faster would need a negative bulk modulus.
        most_shear_m_s = self.speed_m_s * math.sqrt(3) / 2
        for what, *limits in (
            ("sound speed", self.speed_m_s, 100, 10_000, "m/s"),
            ("density", self.density_kg_m3, self._LEAST_KG_M3, 10_000, "kg/m3"),
            ("attenuation", self.attenuation_db_per_wavelength, 0, 20, "dB/wavelength"),
            ("shear speed", self.shear_speed_m_s, 0, most_shear_m_s, "m/s"),
            ("shear attenuation", self.shear_attenuation_db_per_wavelength, 0, 20, "dB/wavelength"),
        ):
            check_within(f"{self._NAME}'s {what}", *limits)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Bottom(HalfSpace):
    """A half-space of sediment or rock under the water.

    It differs from a `HalfSpace` only in refusing a density below 500 kg/m³.

    Parameters
    ----------
    speed_m_s
        The speed of sound in it, in m/s.
    density_kg_m3
        Its density in kg/m³. Bellhop's files give g/cm³, which is a thousand times less.
    attenuation_db_per_wavelength
        The attenuation of sound in it, in decibels per wavelength.
    shear_speed_m_s
        The speed of shear waves in m/s. It is 0 for a fluid.
    shear_attenuation_db_per_wavelength
        The attenuation of shear waves, in decibels per wavelength.

    Examples
    --------
    >>> sand = uwasim.Bottom(speed_m_s=1650, density_kg_m3=1900, attenuation_db_per_wavelength=0.8)
    >>> sand.shear_speed_m_s
    0.0
    """

    _NAME = "bottom"
    _LEAST_KG_M3 = 500.0


Boundary = HalfSpace | Literal["vacuum", "rigid"]


def is_solid(boundary: Boundary) -> bool:
    return isinstance(boundary, HalfSpace) and boundary.shear_speed_m_s > 1e-3


def reflection(
    boundary: Boundary, water_kg_m3: float, along_s_m: Any, across_s_m: Any
) -> Complexes:
    """The coefficient for a wave of these slownesses in the water, with time factor exp(+jwt).

    R = (m q S - q_p) / (m q S + q_p), where m is the ratio of densities, and q, q_p and q_s are the
    slownesses across the boundary of sound in the water and of the half-space's two waves. A fluid
    has S = 1, which is Rayleigh's formula. A solid has S = (1 - 2 p^2 b^2)^2 + 4 p^2 b^4 q_p q_s,
    for a shear speed b and a slowness p along the boundary.
    """
    if isinstance(boundary, str):
        return np.full(np.shape(along_s_m), PERFECT_REFLECTIONS[boundary], complex)
    speed = _lossy(boundary.speed_m_s, boundary.attenuation_db_per_wavelength)
    beyond = _across(along_s_m, speed)
    inside = boundary.density_kg_m3 / water_kg_m3 * across_s_m
    if is_solid(boundary):
        shear = _lossy(boundary.shear_speed_m_s, boundary.shear_attenuation_db_per_wavelength)
        sine_squared = (along_s_m * shear) ** 2
        converted = 4 * sine_squared * shear**2 * beyond * _across(along_s_m, shear)
        inside = inside * ((1 - 2 * sine_squared) ** 2 + converted)
    coefficient: Complexes = (inside - beyond) / (inside + beyond)
    return coefficient


def _lossy(speed_m_s: float, db_per_wavelength: float) -> complex:
    return speed_m_s * complex(1, db_per_wavelength / (2 * math.pi * DB_PER_NEPER))


def _across(along_s_m: Any, speed_m_s: complex) -> Any:
    return -1j * np.sqrt(along_s_m**2 - speed_m_s**-2)  # the root that decays away from the water
