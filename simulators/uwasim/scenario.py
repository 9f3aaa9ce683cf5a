"""A Scenario: every setting of one packet, each with a single value."""

from typing import Self

from pydantic import Field, model_validator

from uwadata.errors import UserError
from uwasim.link.modem import Modem
from uwasim.link.response import Response, Transducer
from uwasim.propagation.eigenrays import Eigenrays, find_eigenrays
from uwasim.propagation.environment import Environment
from uwasim.sea.ambient import Ambient
from uwasim.sea.motion import Motion
from uwasim.sea.reverberation import Reverberation
from uwasim.sea.surface import Surface
from uwasim.settings import Settings
from uwasim.waters import TIDE_PERIOD_S, Arrival, Geometry, Seabed, Water, as_eigenrays

MAX_PACKETS = 10_000_000


class Scenario(Settings):
    description: str = ""
    draws: str | None = None  # scenarios that give one name here share their random draws
    packets: int = Field(400, ge=1, le=MAX_PACKETS)
    interval_s: float = Field(900.0, gt=0)  # from one packet to the next
    weather_packets: float = Field(4.0, ge=0)  # over which a range's value is correlated

    geometry: Geometry
    water: Water = Water()
    bottom: Seabed = Seabed()
    arrivals: tuple[Arrival, ...] | None = None  # in place of the eigenrays
    sea: Surface = Surface()
    motion: Motion = Motion()
    reverberation: Reverberation = Reverberation()
    noise: Ambient = Ambient()
    transducer: Transducer = Transducer()
    receive_filter: Response = Response()
    modem: Modem = Modem()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.modem.packet_s > self.interval_s:
            raise ValueError(
                f"A packet lasts {self.modem.packet_s:.3g} s, which is longer than interval_s. "
                "Raise interval_s or lower modem.blocks."
            )
        return self

    def check_geometry(self) -> None:
        """Refuse a source or a hydrophone that is out of the water at any state of the tide."""
        half_array_m = self.geometry.hydrophone_offsets_m[-1]
        for time_s in (0.0, 0.75 * TIDE_PERIOD_S):
            place = self.environment(time_s)
            if not half_array_m < place.receiver_depth_m <= place.water_depth_m - half_array_m:
                raise UserError(
                    f"An array {2 * half_array_m:g} m long about a depth of "
                    f"{place.receiver_depth_m:g} m does not fit in {place.water_depth_m:g} m of "
                    "water. Lower geometry.spacing_m or move geometry.receiver_depth_m."
                )

    def environment(self, time_s: float = 0.0) -> Environment:
        """The flat, still channel at `time_s`, which sets the tide."""
        water_depth_m, source_depth_m, receiver_depth_m = self.geometry.depths_m(time_s)
        return Environment(
            water_depth_m=water_depth_m,
            range_m=self.geometry.range_m,
            frequency_hz=self.modem.carrier_hz,
            source_depth_m=source_depth_m,
            receiver_depth_m=receiver_depth_m,
            profile=self.water.sound_speed(water_depth_m),
            bottom=self.bottom.half_space(),
            water_density_kg_m3=self.water.density_kg_m3,
        )

    def eigenrays(self, environment: Environment | None = None) -> Eigenrays:
        """The given arrivals, or else the rays through `environment`, by default at mid-tide."""
        if self.arrivals is not None:
            return as_eigenrays(self.arrivals)
        return find_eigenrays(environment or self.environment())
