"""Rays through a curved profile, integrated in time by Runge and Kutta's method, and aimed.

Points and directions are complex: range + j depth. A ray's state is its place, its heading and
its tube. The tube is width + j opening, for each radian of launch angle, and obeys

    d width / dt = c^2 opening        d opening / dt = -width c_zz cos^2 / c

Numba compiles these functions when they are first used, and keeps the result on disk.
"""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from uwadata.arrays import Array, Complexes, Floats

ON_LINE_M, HIT_M = 1e-9, 1e-5
MOST_STEPS = 1_000_000  # of one ray
MOST_SHOTS, MOST_SWING_RAD = 12, 0.01
_TOP, _BASE, _SEABED, _CORNER = range(4)  # the lines that end a step
_compiled = njit(error_model="numpy")

State = tuple[complex, complex, complex]
Line = tuple[complex, complex]  # a point on it, and its outward normal


class Water(NamedTuple):
    faces_m: Floats  # from the surface to below the seabed
    cubics: Floats  # of each layer, as in `Curve`
    longest_step_s: Floats  # in each layer
    seabed: Complexes  # its corners, the first and the last of which are out of every ray's reach
    source_layer: int
    source_facet: int
    source: complex
    receiver: complex


SHOT = np.dtype(
    [
        ("launch_rad", float),
        ("delay_s", float),
        ("hits", bool),
        ("heading", complex),
        ("speed_m_s", float),
        ("width_m", float),  # its sign changes at each bounce and each caustic
        ("length_m", float),  # the integral of c ds, over c at the source
        ("bounces", int, 2),  # at the surface and at the seabed
        ("caustics", int),
    ]
)


@_compiled
def _sound(water: Water, layer: int, depth_m: float) -> tuple[float, float, float]:
    """The speed, and its first and second derivatives."""
    z, cubics = depth_m - water.faces_m[layer], water.cubics
    a, b, gradient, speed = cubics[layer, 0], cubics[layer, 1], cubics[layer, 2], cubics[layer, 3]
    return (
        speed + z * (gradient + z * (b + z * a)),
        gradient + z * (2 * b + 3 * z * a),
        2 * b + 6 * z * a,
    )


@_compiled
def _rates(water: Water, layer: int, state: State) -> State:
    place, heading, tube = state
    c, gradient, bend = _sound(water, layer, place.imag)
    widening = complex(c * c * tube.imag, -tube.real * bend * heading.real**2 / c)
    return c * heading, -1j * gradient * heading.real * heading, widening


@_compiled
def _plus(state: State, rates: State, time_s: float) -> State:
    return state[0] + time_s * rates[0], state[1] + time_s * rates[1], state[2] + time_s * rates[2]


@_compiled
def _advanced(water: Water, layer: int, state: State, time_s: float) -> State:
    first = _rates(water, layer, state)
    second = _rates(water, layer, _plus(state, first, time_s / 2))
    third = _rates(water, layer, _plus(state, second, time_s / 2))
    fourth = _rates(water, layer, _plus(state, third, time_s))
    return _plus(
        state, _plus(_plus(first, fourth, 1.0), _plus(second, third, 1.0), 2.0), time_s / 6
    )


@_compiled
def _outward(vector: complex, line: Line) -> float:
    return vector.real * line[1].real + vector.imag * line[1].imag


@_compiled
def _approach(state: State, line: Line) -> tuple[float, float]:
    """The distance to a line, and the sine of the angle at which the ray closes on it."""
    return _outward(line[0] - state[0], line), _outward(state[1], line)


@_compiled
def _step(water: Water, layer: int, state: State, lines: Any, most_s: float) -> tuple[State, float]:
    """Go on for at most so long, and stop at the first line. Return the new state and the time."""
    c, gradient, _ = _sound(water, layer, state[0].imag)
    turning = -1j * gradient * state[1].real * state[1]
    time_s = most_s
    for line in lines:
        gap_m, closing = _approach(state, line)
        if closing > 0:
            time_s = min(time_s, 1.05 * gap_m / (c * closing))
            # Stop where it is nearest, or it might cross the line and return within the step.
            veering = _outward(turning, line)
            if veering < 0:
                time_s = min(time_s, max(-closing / veering, most_s / 100))
    end = _advanced(water, layer, state, time_s)
    for line in lines:
        gap_m, closing = _approach(end, line)
        for _ in range(30 if gap_m < -ON_LINE_M else 0):
            back_s = gap_m / (c * closing) if closing > 0 else -time_s
            time_s = max(time_s + back_s, time_s / 2)
            end = _advanced(water, layer, state, time_s)
            gap_m, closing = _approach(end, line)
            if gap_m > -ON_LINE_M and (gap_m < ON_LINE_M or back_s < -time_s):
                break
            c = _sound(water, layer, end[0].imag)[0]
    return end, time_s


@_compiled
def _reflected(state: State, normal: complex, c: float, gradient: float) -> State:
    place, heading, tube = state
    mirrored = -normal * normal * heading.conjugate()
    relative = heading * normal.conjugate()
    kink = -gradient * (heading.real + mirrored.real) * relative.imag / (relative.real * c * c)
    return place, mirrored, -(tube + 1j * kink * tube.real)


@_compiled
def _shoot(water: Water, shot: Any, log: Floats) -> complex:
    """Follow a ray for its `delay_s`, fill in the rest of its record, and return its place.

    `log` gets the sound speed and sin(grazing), with axes (boundary, bounce, quantity).
    """
    faces_m, seabed = water.faces_m, water.seabed
    layer, facet = water.source_layer, water.source_facet
    c = source_m_s = _sound(water, layer, water.source.imag)[0]
    state = water.source, cmath.rect(1.0, shot.launch_rad), 1j / c
    left_s, shot.length_m, shot.caustics = shot.delay_s, 0.0, 0
    shot.bounces[0] = shot.bounces[1] = 0
    for _ in range(MOST_STEPS):
        place, heading, tube = state
        onward, edge = 1 if heading.real > 0 else -1, seabed[facet + 1] - seabed[facet]
        lines = (
            (1j * faces_m[layer], -1j),
            (1j * faces_m[layer + 1], 1j),
            (seabed[facet], 1j * edge / abs(edge)),
            (seabed[facet + (onward > 0)], complex(onward)),
        )
        met, closing = -1, 0.0
        for k in range(len(lines)):
            gap_m, sine = _approach(state, lines[k])
            if gap_m < ON_LINE_M and sine > 0:
                met, closing = k, sine
        c, gradient, _ = _sound(water, layer, place.imag)
        if met == _CORNER:
            facet += onward
        elif met == _SEABED or (met == _TOP and layer == 0):
            state, side = _reflected(state, lines[met][1], c, gradient), int(met == _SEABED)
            if shot.bounces[side] < log.shape[1]:
                log[side, shot.bounces[side], 0], log[side, shot.bounces[side], 1] = (
                    c,
                    min(closing, 1.0),
                )
            shot.bounces[side] += 1
        elif met >= 0:
            layer += 1 if met == _BASE else -1
            jump = gradient - _sound(water, layer, place.imag)[1]
            state = (
                place,
                heading,
                tube + 1j * jump * tube.real * (heading.real / c) ** 2 / heading.imag,
            )
        elif left_s > 0:
            state, time_s = _step(
                water, layer, state, lines, min(left_s, water.longest_step_s[layer])
            )
            left_s -= time_s
            shot.length_m += time_s * c * _sound(water, layer, state[0].imag)[0] / source_m_s
            shot.caustics += tube.real * state[2].real < 0
        else:
            break
    shot.heading, shot.speed_m_s, shot.width_m = state[1], c, state[2].real
    return state[0]


@njit(cache=True, error_model="numpy")
def aim(water: Water, shots: Array, logs: Floats) -> None:
    """Newton's method on each shot's `launch_rad` and `delay_s`, which start as near misses."""
    for n in range(len(shots)):
        shot, first_s = shots[n], shots[n].delay_s
        for _ in range(MOST_SHOTS):
            place = _shoot(water, shot, logs[n])
            miss_m = (water.receiver - place) / shot.heading  # along the ray, and across it
            shot.hits = abs(miss_m) < HIT_M
            if shot.hits or not math.isfinite(miss_m.imag / shot.width_m):
                break
            shot.launch_rad += min(max(miss_m.imag / shot.width_m, -MOST_SWING_RAD), MOST_SWING_RAD)
            shot.delay_s = min(shot.delay_s + miss_m.real / shot.speed_m_s, 2 * first_s)
