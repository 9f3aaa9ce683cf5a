"""The rows of an .env file that describe the water and the half-spaces, read and written."""

import math
from dataclasses import astuple, dataclass, field

import numpy as np

from uwadata.errors import UserError
from uwasim.propagation.bellhop.files import USE_ARRIVALS, Records, record
from uwasim.propagation.boundaries import DB_PER_NEPER, Bottom, Boundary, HalfSpace
from uwasim.propagation.curves import Interpolation
from uwasim.propagation.environment import Environment, Profile

INTERPOLATIONS: dict[str, Interpolation] = {
    "C": "linear",
    "N": "n2-linear",
    "P": "pchip",
    "S": "spline",
}
PERFECT: dict[str, Boundary] = {"V": "vacuum", "R": "rigid"}
SAME_DEPTH_M = 1e-4
# APL-UW's fits to the grain size in phi units (TR 9407, section IV): polynomials, each of which
# holds from its key upwards. The first two are ratios to water of 1500 m/s and 1000 kg/m3.
_SPEED_RATIO = {
    -1: (0.002709, -0.056452, 1.2778),
    1: (-0.0014881, 0.0213937, -0.1382798, 1.3425),
    5.3: (-0.0024324, 1.0019),
}
_DENSITY_RATIO = {
    -1: (0.007797, -0.17057, 2.3139),
    1: (-0.0165406, 0.2290201, -1.1069031, 3.0455),
    5.3: (-0.0012973, 1.1565),
}
_DB_PER_M_KHZ = {
    -1: (0.4556,),
    0: (0.0245, 0.4556),
    2.6: (0.1245, 0.1978),
    4.5: (0.20098, -2.5228, 8.0399),
    6: (0.0117, -0.2041, 0.9431),
    9.5: (0.0601,),
}


@dataclass
class Media:
    """Reads rows of depth, speed, shear speed, density and two attenuations.

    A short row repeats the rest of the row before it, whichever medium that was for.
    """

    records: Records
    unit: str  # of attenuation
    frequency_hz: float
    last: list[float] = field(default_factory=lambda: [0.0, 1500.0, 0.0, 1.0, 0.0, 0.0])

    def _row(self, what: str, needs_depth: bool) -> list[float]:
        self.last = self.records.numbers(what, int(needs_depth), self.last[needs_depth:])
        return self.last

    def boundary(self, letter: str, what: str, kind: type[HalfSpace]) -> Boundary:
        if letter in PERFECT:
            return PERFECT[letter]
        if letter == "G":
            return self._sediment()
        _, speed, shear, density, loss, shear_loss = self._row(what, needs_depth=False)
        losses = self._db_per_wavelength(loss, speed), self._db_per_wavelength(shear_loss, shear)
        return kind(speed, 1000 * density, losses[0], shear, losses[1] if shear else 0.0)

    def _db_per_wavelength(self, loss: float, speed_m_s: float) -> float:
        wavelength_m = speed_m_s / self.frequency_hz
        return {
            "W": loss,
            "M": loss * wavelength_m,  # dB/m
            "N": loss * wavelength_m * DB_PER_NEPER,  # nepers/m
            "F": loss * speed_m_s / 1000,  # dB/m/kHz
            "L": loss * 2 * math.pi * DB_PER_NEPER,  # the loss parameter
            "Q": loss and math.pi * DB_PER_NEPER / loss,  # the quality factor; 0 means no loss
        }[self.unit.upper()]

    def _sediment(self) -> Bottom:
        _, phi = self.records.numbers("the depth and the grain size", 2)
        if not -1 <= phi <= 20:
            raise self.records.error(f"the grain size is {phi:g}. It must be from -1 to 20 phi.")
        speed, density, loss = (
            float(np.polyval(fits[max(low for low in fits if low <= phi)], phi))
            for fits in (_SPEED_RATIO, _DENSITY_RATIO, _DB_PER_M_KHZ)
        )
        return Bottom(1500 * speed, 1000 * density, loss * 1.5 * speed)

    def water(self, interpolation: str, surface: Boundary) -> tuple[Profile, float, float]:
        """The profile, the depth to which it runs, and the water's density there."""
        *_, seabed_m = self.records.numbers("the mesh, roughness and water depth", 3)
        rows: list[list[float]] = []
        while not rows or rows[-1][0] < seabed_m - SAME_DEPTH_M:
            rows.append(self._row(f"the profile down to {seabed_m:g} m", needs_depth=True))
            if rows[-1][4]:
                raise self.records.error(
                    "attenuation in the water is not supported. Set it to 0: the simulator works "
                    "it out from temperature and salinity."
                )
        depth_m, speed_m_s, _, density = np.array(rows)[:, :4].T
        if depth_m[0] < 0 < seabed_m and _is_open_water(surface, rows):
            depth_m, speed_m_s = np.array([0, depth_m[-1]]), speed_m_s[:2]
        if depth_m[0] != 0 or depth_m[-1] > seabed_m + SAME_DEPTH_M:
            raise UserError(
                f"Its profile runs from {depth_m[0]:g} to {depth_m[-1]:g} m. "
                f"It must run from 0 to the water depth, {seabed_m:g} m."
            )
        if not isinstance(surface, str) and abs(density[0] - density[-1]) > 0.01:
            raise UserError(
                "Water whose density changes with depth is not supported under a half-space. "
                f"Give every row the same density. Or: {USE_ARRIVALS}"
            )
        profile = Profile(depth_m, speed_m_s, INTERPOLATIONS[interpolation])
        return profile, float(depth_m[-1]), 1000 * float(density[-1])


def _is_open_water(surface: Boundary, rows: list[list[float]]) -> bool:
    """Whether all is one fluid, above and below the top, which may then as well be at 0 m."""
    return all(surface == HalfSpace(row[1], 1000 * row[3], 0) for row in rows)


def letter_of(boundary: Boundary) -> str:
    return next((letter for letter, name in PERFECT.items() if name == boundary), "A")


def boundary_lines(boundary: Boundary, depth_m: float) -> list[str]:
    if isinstance(boundary, str):
        return []
    speed, density, loss, shear, shear_loss = astuple(boundary)
    note = "half-space: depth, speed, shear speed, density (g/cm3), attenuations"
    return [record(depth_m, speed, shear, density / 1000, loss, shear_loss, note=note)]


def profile_lines(environment: Environment) -> tuple[str, list[str], float]:
    """The letter of the interpolation, the rows, and the depth at which they end.

    Bellhop's profile must end at the seabed, or below a bathymetry. A spline would change if it
    were cut or extended there, so then its fine sampling is written, for PCHIP to join up.
    """
    profile, seabed_m = environment.profile, environment.water_depth_m
    depth_m, interpolation = profile.corners_between(0, seabed_m), "linear"
    if (curve := profile.curve) is not None:
        first_m, last_m = curve.depth_m[[0, -1]]
        interpolation = curve.interpolation
        if first_m == 0 and (last_m == seabed_m or (last_m > seabed_m and environment.bathymetry)):
            depth_m = curve.depth_m
        elif interpolation == "spline":
            interpolation = "pchip"
    density = environment.water_density_kg_m3 / 1000
    rows = [record(z, profile.speed_at(z), 0, density, 0, 0) for z in depth_m]
    letter = next(letter for letter, name in INTERPOLATIONS.items() if name == interpolation)
    return letter, rows, float(depth_m[-1])
