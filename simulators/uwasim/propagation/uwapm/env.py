"""An environment from `arlpy.uwapm.create_env2d`, read as arlpy would hand it to Bellhop."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from uwadata.arrays import Floats
from uwadata.errors import UserError, about
from uwasim.propagation.bathymetry import Bathymetry
from uwasim.propagation.bellhop.files import chosen_positions
from uwasim.propagation.boundaries import Bottom
from uwasim.propagation.environment import Environment, Profile

ArlpyEnv = Mapping[str, Any]
NAME = "arlpy's environment"
POSITIONS = {"source_depth_m": "tx_depth", "receiver_depth_m": "rx_depth", "range_m": "rx_range"}


@dataclass(frozen=True)
class ArlpyChannel:
    """One channel, with all the positions that an arlpy environment lists."""

    fields: dict[str, Any]  # of an `Environment`, but for the positions
    positions_m: dict[str, Floats]
    launch_deg: tuple[float, float]
    roughness_m: float

    @classmethod
    def of(cls, env: ArlpyEnv) -> "ArlpyChannel":
        from arlpy.uwapm import create_env2d

        with about(NAME):
            try:
                return cls._of_checked(create_env2d(**env))  # which leaves the user's own as it is
            except UserError:
                raise
            except (ValueError, TypeError, LookupError) as error:
                cause = "; ".join(map(str, np.ravel(np.array(error.args, object))))
                raise UserError(f"it is not valid. {cause}.") from None

    @classmethod
    def _of_checked(cls, env: ArlpyEnv) -> "ArlpyChannel":
        if env["surface"] is not None and np.any(env["surface"][:, 1]):
            raise _unsupported("'surface', a surface that is not flat at 0 m,", "None")
        if env["tx_directionality"] is not None:
            raise _unsupported("'tx_directionality', a beam pattern,", "None")
        bathymetry = Bathymetry(*env["depth"].T) if np.size(env["depth"]) > 1 else None
        if bathymetry and not bathymetry.is_level and env["depth_interp"] != "linear":
            raise _unsupported(f"a 'depth_interp' of '{env['depth_interp']}'", "'linear'")
        water_m = _number(env["depth"]) if bathymetry is None else float(bathymetry.depth_m.max())
        seabed = (_number(env[f"bottom_{key}"]) for key in ("soundspeed", "density", "absorption"))
        fields = {
            "water_depth_m": water_m,
            "frequency_hz": _number(env["frequency"]),
            "profile": _profile(env, water_m),
            "bottom": Bottom(*seabed),
            "bathymetry": bathymetry,
        }
        positions_m = {key: _metres(env, name) for key, name in POSITIONS.items()}
        launch_deg = _number(env["min_angle"]), _number(env["max_angle"])
        return cls(fields, positions_m, launch_deg, _number(env["bottom_roughness"]))

    def environment(self, wanted_m: Mapping[str, float | None]) -> Environment:
        """`wanted_m` replaces the positions, and is needed where there are several."""
        with about(NAME):
            fields: dict[str, Any] = self.fields | chosen_positions(self.positions_m, wanted_m)
            return Environment(**fields)


def read_arlpy(
    env: ArlpyEnv,
    *,
    source_depth_m: float | None = None,
    receiver_depth_m: float | None = None,
    range_m: float | None = None,
) -> Environment:
    """Convert one of arlpy's environments to an `Environment`.

    Parameters
    ----------
    env
        The dictionary that `arlpy.uwapm.create_env2d` returns.
    source_depth_m, receiver_depth_m, range_m
        Positions in metres, which replace those of `env`. Each is needed if it lists several.

    Returns
    -------
    Environment
        The channel between one source and one receiver.

    Examples
    --------
    >>> import arlpy.uwapm as pm
    >>> env = pm.create_env2d(depth=40, rx_range=[500, 1000])
    >>> uwasim.read_arlpy(env, range_m=500).water_depth_m
    40.0
    """
    wanted_m = zip(POSITIONS, (source_depth_m, receiver_depth_m, range_m), strict=True)
    return ArlpyChannel.of(env).environment(dict(wanted_m))


def _number(value: Any) -> float:
    return float(np.asarray(value).item())


def _metres(env: ArlpyEnv, name: str) -> Floats:
    listed = np.ravel(env[name])
    if not (listed.size and listed.dtype.kind != "c" and np.isfinite(listed.astype(float)).all()):
        raise UserError(f"'{name}' must be one or more distances in metres.")
    return listed.astype(float)


def _unsupported(what: str, instead: str) -> UserError:
    return UserError(f"{what} is not supported. Set it to {instead}, or run Bellhop itself.")


def _profile(env: ArlpyEnv, water_m: float) -> Profile:
    table = env["soundspeed"]
    if hasattr(table, "columns"):  # a DataFrame, with a row a depth and a column a range
        if np.ptp(table.to_numpy(float), axis=1).any():
            raise _unsupported("a 'soundspeed' that changes with range", "one column")
        depth_m, speed_m_s = table.index.to_numpy(float), table.to_numpy(float)[:, 0]
        is_spline = env["soundspeed_interp"] == "spline" and table.shape[1] == 1
    elif np.size(table) > 1:
        depth_m, speed_m_s = table[table[:, 0] <= water_m].T  # Bellhop reads no further
        is_spline = env["soundspeed_interp"] == "spline"
    else:
        return Profile.constant(_number(table))
    if depth_m[0] < 0:
        raise _unsupported("a first depth in 'soundspeed' above the surface", "0")
    return Profile(depth_m, speed_m_s, "spline" if is_spline else "linear")
