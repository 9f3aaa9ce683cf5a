"""A Scenario: every setting of one packet, each with a single value."""

from dataclasses import fields
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from uwadata.arrays import Array, Floats
from uwadata.errors import UserError
from uwasim.link.modem import Modem
from uwasim.propagation.bathymetry import Bathymetry
from uwasim.propagation.bounces import with_grazing_angles
from uwasim.propagation.boundaries import Bottom, Boundary, HalfSpace
from uwasim.propagation.curves import Interpolation
from uwasim.propagation.diffraction import heard_eigenrays
from uwasim.propagation.eigenrays import GRAZING, Eigenrays, padded
from uwasim.propagation.environment import Environment, Profile
from uwasim.propagation.limits import MAX_DEPTH_M, ROUNDING_M
from uwasim.propagation.water import sound_speed_m_s
from uwasim.sea.band import Ambient, BandShape, Transducer
from uwasim.sea.paths import Motion, Surface
from uwasim.sea.reverberation import Reverberation
from uwasim.support.settings import Settings

TIDE_PERIOD_S = 44_714.0  # the principal lunar constituent, M2
Mount = Literal["bottom", "surface"]
Temperature = Annotated[float, Field(ge=-3, le=40)]
Salinity = Annotated[float, Field(ge=0, le=45)]
Grazing = Annotated[float, Field(ge=0, le=90)]
MAX_PACKETS = 10_000_000


class BathymetryTable(Settings):
    """The seabed's depth at mid-tide, against range from the source."""

    range_m: tuple[float, ...]
    depth_m: tuple[float, ...]


class Geometry(Settings):
    """Depths are at mid-tide. The hydrophones are a vertical line about `receiver_depth_m`."""

    water_depth_m: float  # with a bathymetry, that of its deepest point
    bathymetry: BathymetryTable | None = None
    range_m: float
    source_depth_m: float
    receiver_depth_m: float
    hydrophones: int = Field(1, ge=1, le=64)
    spacing_m: float = Field(0.5, ge=0)
    baffle_db: float = Field(0.0, ge=0)  # the hydrophones' loss for sound from straight above
    tide_m: float = Field(0.0, ge=0)  # amplitude
    source_fixed_to: Mount = "bottom"
    receiver_fixed_to: Mount = "bottom"

    @model_validator(mode="before")
    @classmethod
    def _deepest(cls, values: Any) -> Any:
        table = values.get("bathymetry") if isinstance(values, dict) else None
        if table is None:
            return values
        depths = table.get("depth_m") if isinstance(table, dict) else getattr(table, "depth_m", ())
        listed = depths if isinstance(depths, list | tuple) else ()
        numbers = [depth for depth in listed if isinstance(depth, int | float)]
        return {**values, "water_depth_m": max(numbers, default=0.0)}

    @property
    def hydrophone_offsets_m(self) -> Floats:
        return self.spacing_m * (np.arange(self.hydrophones) - (self.hydrophones - 1) / 2)

    @property
    def clearances_m(self) -> tuple[float, float]:
        """The water that the receiver needs above and below it at mid-tide, to stay in it."""
        half_array_m = float(self.hydrophone_offsets_m[-1])
        if self.receiver_fixed_to == "bottom":
            return half_array_m + self.tide_m, half_array_m
        return half_array_m, half_array_m + self.tide_m

    def depths_m(self, time_s: float) -> tuple[float, float, float]:
        """Those of the water, the source and the receiver, as the tide has them at `time_s`."""
        rise_m = self.tide_m * float(np.sin(2 * np.pi * time_s / TIDE_PERIOD_S))
        return (
            self.water_depth_m + rise_m,
            self.source_depth_m + rise_m * (self.source_fixed_to == "bottom"),
            self.receiver_depth_m + rise_m * (self.receiver_fixed_to == "bottom"),
        )

    def seabed(self, time_s: float) -> Bathymetry | None:
        """The bathymetry, as the tide has it at `time_s`."""
        if self.bathymetry is None:
            return None
        rise_m = self.depths_m(time_s)[0] - self.water_depth_m
        return Bathymetry(self.bathymetry.range_m, np.add(self.bathymetry.depth_m, rise_m))


class ProfileTable(Settings):
    """Speed against depth, or temperature and perhaps salinity against depth."""

    depth_m: tuple[Annotated[float, Field(ge=0, le=MAX_DEPTH_M)], ...]
    speed_m_s: tuple[float, ...] | None = None
    temperature_c: tuple[Temperature, ...] | None = None
    salinity_ppt: tuple[Salinity, ...] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.speed_m_s is None) == (self.temperature_c is None):
            raise ValueError("water.profile needs either speed_m_s or temperature_c, not both.")
        for name, values in vars(self).items():
            if values is not None and len(values) != len(self.depth_m):
                raise ValueError(
                    f"water.profile has {len(self.depth_m)} depths but {len(values)} values of "
                    f"{name}. Give one for each depth."
                )
        return self


def _typical(name: str, otherwise: float, water: dict[str, Any]) -> float:
    """The default that a profile gives, so that a lake's cast does not absorb as the sea does."""
    return float(np.median(getattr(water.get("profile"), name, None) or otherwise))


class Water(Settings):
    """Temperature and salinity set the absorption and, without a profile, the one sound speed."""

    profile: ProfileTable | None = None
    interpolation: Interpolation = "linear"  # between the profile's points
    temperature_c: Temperature = Field(default_factory=partial(_typical, "temperature_c", 12.0))
    salinity_ppt: Salinity = Field(default_factory=partial(_typical, "salinity_ppt", 35.0))
    ph: float = Field(8.1, ge=6, le=9)
    density_kg_m3: float = 1025.0

    def sound_speed(self, water_depth_m: float) -> Profile:
        if (table := self.profile) is None:
            speed = sound_speed_m_s(self.temperature_c, self.salinity_ppt, water_depth_m / 2)
            return Profile.constant(speed)
        speeds = table.speed_m_s or ()
        if table.temperature_c is not None:
            salinity = table.salinity_ppt or self.salinity_ppt
            speeds = sound_speed_m_s(table.temperature_c, salinity, table.depth_m)
        return Profile(table.depth_m, speeds, self.interpolation)


class Material(Settings):
    """A half-space, unless `kind` makes it a perfect reflector."""

    kind: Literal["half-space", "rigid", "vacuum"] = "half-space"
    speed_m_s: float
    density_kg_m3: float
    attenuation_db_per_wavelength: float
    shear_speed_m_s: float = 0.0
    shear_attenuation_db_per_wavelength: float = 0.0

    def boundary(self, half_space: type[HalfSpace]) -> Boundary:
        if self.kind != "half-space":
            return self.kind
        return half_space(*(getattr(self, field.name) for field in fields(half_space)))


class Cover(Material):
    """What lies on the water. The defaults are air."""

    speed_m_s: float = 343.0
    density_kg_m3: float = 1.2
    attenuation_db_per_wavelength: float = 0.0


class Seabed(Material):
    """The defaults are sand."""

    speed_m_s: float = 1650.0
    density_kg_m3: float = 1900.0
    attenuation_db_per_wavelength: float = 0.8
    roughness_m: float = Field(0.0, ge=0, le=10)  # rms


class Arrival(Settings):
    """One given path, with the keys that `uwabench rays --json` prints."""

    delay_s: float = Field(ge=0)
    amplitude_re: float
    amplitude_im: float = 0.0
    surface_bounces: int = Field(0, ge=0)
    bottom_bounces: int = Field(0, ge=0)
    launch_angle_deg: float = Field(0.0, ge=-180, le=180)
    arrival_angle_deg: float = Field(0.0, ge=-180, le=180)
    surface_grazing_deg: tuple[Grazing, ...] = ()  # by default, inferred from the two above
    bottom_grazing_deg: tuple[Grazing, ...] = ()


def as_eigenrays(arrivals: tuple[Arrival, ...]) -> Eigenrays:
    ordered = sorted(arrivals, key=lambda arrival: arrival.delay_s)
    lists = {key: [vars(path)[key] for path in ordered] for key in Arrival.model_fields}
    columns: dict[str, Array] = {
        key: padded(values) if key in GRAZING else np.array(values) for key, values in lists.items()
    }
    amplitude = columns.pop("amplitude_re") + 1j * columns.pop("amplitude_im")
    return Eigenrays(amplitude=amplitude, **columns)


class Scenario(Settings):
    description: str = ""
    draws: str | None = None  # scenarios that give one name here share their random draws
    packets: int = Field(400, ge=1, le=MAX_PACKETS)
    interval_s: float = Field(900.0, gt=0)  # from one packet to the next
    weather_packets: float = Field(4.0, ge=0)  # over which a range's value is correlated

    geometry: Geometry
    water: Water = Water()
    bottom: Seabed = Seabed()
    surface: Cover | None = None  # None is pressure-release
    arrivals: tuple[Arrival, ...] | None = None  # in place of the eigenrays
    sea: Surface = Surface()
    motion: Motion = Motion()
    reverberation: Reverberation = Reverberation()
    noise: Ambient = Ambient()
    transducer: Transducer = Transducer()
    receive_filter: BandShape = BandShape()
    modem: Modem = Modem()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.modem.blocks_s > self.interval_s:
            raise ValueError(
                f"A packet lasts {self.modem.blocks_s:.3g} s, which is longer than interval_s. "
                "Raise interval_s or lower modem.blocks."
            )
        return self

    def check_geometry(self) -> None:
        """Refuse a source or a hydrophone that is out of the water at any state of the tide."""
        middle = self.environment()
        low = self.environment(0.75 * TIDE_PERIOD_S)  # each checks its own two ends
        if low.bathymetry:
            low.bathymetry.check_link(low.range_m)
        geometry, water_m = self.geometry, middle.depth_at(middle.range_m)
        above_m, below_m = geometry.clearances_m
        if not above_m < geometry.receiver_depth_m <= water_m - below_m + ROUNDING_M:
            tide = f" with a tide of {geometry.tide_m:g} m" if geometry.tide_m else ""
            raise UserError(
                f"An array {np.ptp(geometry.hydrophone_offsets_m):g} m long about a depth of "
                f"{geometry.receiver_depth_m:g} m does not fit in {water_m:g} m of water{tide}. "
                "Lower geometry.spacing_m or move geometry.receiver_depth_m."
            )

    def environment(self, time_s: float = 0.0) -> Environment:
        """The still channel at `time_s`, which sets the tide."""
        water_depth_m, source_depth_m, receiver_depth_m = self.geometry.depths_m(time_s)
        profile, seabed = self.water.sound_speed(water_depth_m), self.geometry.seabed(time_s)
        wavelength_m = profile.speed_m_s[-1] / self.modem.carrier_hz
        return Environment(
            water_depth_m=water_depth_m,
            range_m=self.geometry.range_m,
            frequency_hz=self.modem.carrier_hz,
            source_depth_m=source_depth_m,
            receiver_depth_m=receiver_depth_m,
            profile=profile,
            bottom=self.bottom.boundary(Bottom),
            water_density_kg_m3=self.water.density_kg_m3,
            bathymetry=seabed and seabed.as_heard(wavelength_m, self.geometry.range_m),
            surface=self.surface.boundary(HalfSpace) if self.surface else "vacuum",
        )

    def eigenrays(self, environment: Environment | None = None) -> Eigenrays:
        """The given arrivals, or else the rays through `environment`, by default at mid-tide."""
        environment = environment or self.environment()
        if self.arrivals is not None:
            return with_grazing_angles(as_eigenrays(self.arrivals), environment)
        return heard_eigenrays(environment)
