"""Rays followed arc by arc over a seabed of straight facets, and aimed at the receiver.

A step ends at a layer's face, at the seabed or above a corner of it. Its length is measured as
t = 2 tan(k s / 2) / k, for an arc of length s and curvature k. Then an arc meets any straight line
at the root of a quadratic, which holds as k goes to 0, and the integral of c ds is t (c1 + c2) / 2.

The ray carries the width of its tube, for each radian of launch angle. The tube opens at a rate in
proportion to c, and that rate jumps by (the change of k) x width x cot(grazing) at every face.

Rays that bounce off the same facets and turn in the same layers are one family, within which the
depth of arrival is smooth in the launch angle. Between families it may jump.

Numba compiles these functions when they are first used, and keeps the result on disk. They share a
file because it notices only a change to the file of the function that is called.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from uwadata.arrays import Array, Floats

SURFACE, SEABED, NO_BOUNCE = 0, 1, 2
MOST_STEPS = 2_000_000  # of one ray
MOST_SEARCH_STEPS = 300_000_000
HIT_M = 1e-6
FINEST_RAD = 1e-11
SPARE = 40  # halvings that bring any gap below that
ADJOINING = 0.5 / 0.03  # the widest gap, in slivers, between families that one bounce parts
MOST_SPREAD, CHAOTIC_TURNS = 30, 4  # the first is a tube's width over its length
_HASH = 1_000_003
_compiled = njit(cache=True, error_model="numpy")


class Section(NamedTuple):
    """A channel as plain arrays. The source's range and the receiver's are among the corners."""

    depth_m: Floats  # the layers' faces
    speed_m_s: Floats
    gradient_hz: Floats
    corner_range_m: Floats  # a ray that passes the first or the last never returns
    corner_depth_m: Floats
    facet_cos: Floats
    facet_sin: Floats
    kept: Floats  # (boundary, sin(grazing) in even steps): at least the reflection's magnitude
    source_layer: int
    source_corner: int
    receiver_corner: int
    source_depth_m: float
    sliver_m: float  # the widest gap that the search leaves between two families
    least_kept: float  # a ray is lost when its bounces have left less than this,
    longest_m: float  # when it has run this far,
    thinnest_m: float  # or when it cycles within so little depth


# A ray where it meets the receiver's range, or else where it was lost.
RAY = np.dtype(
    [
        ("launch_rad", float),
        ("passes", int),  # how often it is to pass the receiver's range first
        ("arrives", int),
        ("depth_m", float),
        ("cos", float),
        ("sin", float),
        ("speed_m_s", float),
        ("width_m", float),  # its sign changes at each bounce and each caustic
        ("delay_s", float),  # only for a ray that is logged
        ("length_m", float),  # the integral of c ds, over c at the source
        ("history", int),  # a hash of the facets that it hit and the layers in which it turned
        ("earlier_history", int),  # the same, without the last of them
        ("surface_bounces", int),
        ("bottom_bounces", int),
        ("turns", int),
        ("caustics", int),
        ("steps", int),
    ]
)
Ray = Any  # one record of RAY


@_compiled
def _reach(distance_m: float, towards: float, bend: float, curvature: float) -> float:
    """The step to a line. `towards` and `bend` are the shares of its outward normal that lie
    along the ray and across it."""
    distance_m = max(distance_m, 0.0)
    square = curvature * (bend / 2 - distance_m * curvature / 4)
    discriminant = towards**2 + 4 * square * distance_m
    if discriminant < 0 or (towards <= 0 and square <= 0):
        return math.inf
    root = math.sqrt(discriminant)
    return 2 * distance_m / (towards + root) if towards > 0 else (root - towards) / (2 * square)


@_compiled
def _travel_s(chord_m: float, first_m_s: float, last_m_s: float, gradient_hz: float) -> float:
    """An arc takes 2 asinh(g chord / (2 sqrt(c1 c2))) / g."""
    straight_s = chord_m / math.sqrt(first_m_s * last_m_s)
    bend = gradient_hz * straight_s / 2
    return straight_s * math.asinh(bend) / bend if bend else straight_s


@_compiled
def _march(section: Section, ray: Ray, bounces: Floats, course: Floats) -> None:  # noqa: C901
    """Fill in a ray that has its `launch_rad` and `passes`, and each log that is not empty.

    `bounces` gets the sound speed and sin(grazing), with axes (boundary, bounce, quantity).
    `course` gets the range and the depth after each step.
    """
    faces, ranges = section.depth_m, section.corner_range_m
    r, z = 0.0, section.source_depth_m
    cos, sin = math.cos(ray.launch_rad), math.sin(ray.launch_rad)
    layer, facet, passes = section.source_layer, section.source_corner - (cos < 0), ray.passes
    if sin == 0 and z == faces[layer + 1]:  # it would belong to neither layer
        sin = FINEST_RAD
    c = section.speed_m_s[layer] + section.gradient_hz[layer] * (z - faces[layer])
    source_m_s, width, opening = c, 0.0, 1 / c
    kept, delay_s, length_m, reversed_at_m, quick_turns = 1.0, 0.0, 0.0, math.inf, 0
    history = earlier = surface = bottom = turns = caustics = steps = 0
    arrives = False
    while (
        not arrives
        and 0 <= facet < len(ranges) - 1
        and kept >= section.least_kept
        and length_m < section.longest_m
        and quick_turns < 2
        and steps < MOST_STEPS
    ):
        gradient = section.gradient_hz[layer]
        curvature = -gradient * cos / c
        facet_cos, facet_sin = section.facet_cos[facet], section.facet_sin[facet]
        along, into = cos * facet_cos + sin * facet_sin, sin * facet_cos - cos * facet_sin
        clear_m = (section.corner_depth_m[facet] - z) * facet_cos + (r - ranges[facet]) * facet_sin
        onward = 1 if cos > 0 else -1
        corner = facet + (onward > 0)
        to_top = _reach(z - faces[layer], -sin, -cos, curvature)
        to_base = _reach(faces[layer + 1] - z, sin, cos, curvature)
        to_seabed = _reach(clear_m, into, along, curvature)
        to_corner = _reach(onward * (ranges[corner] - r), onward * cos, -onward * sin, curvature)
        step = min(to_top, to_base, to_seabed, to_corner)

        u = curvature * step / 2
        shrink = 1 / (1 + u * u)
        r += step * shrink * (cos - u * sin)
        z += step * shrink * (sin + u * cos)
        turn_cos, turn_sin = (1 - u * u) * shrink, 2 * u * shrink
        old_sin, old_c, old_width = sin, c, width
        cos, sin = cos * turn_cos - sin * turn_sin, sin * turn_cos + cos * turn_sin
        c = section.speed_m_s[layer] + gradient * (z - faces[layer])
        width += opening * step * (old_c + c) / 2
        length_m += step * (old_c + c) / (2 * source_m_s)
        caustics += width * old_width < 0
        if sin * old_sin < 0:
            apex_m = z + (c / abs(cos) - c) / gradient
            quick_turns += abs(apex_m - reversed_at_m) < section.thinnest_m
            earlier, history = history, history * _HASH - 2 - layer
            turns, reversed_at_m = turns + 1, apex_m

        boundary = NO_BOUNCE
        if step == to_seabed:
            boundary, bottom = SEABED, bottom + 1
        elif step == to_corner:
            r, facet = ranges[corner], facet + onward
            if corner == section.receiver_corner:
                arrives, passes = passes == 0, passes - 1
        elif step == to_top and layer == 0:
            boundary, surface, facet_cos, facet_sin, z = SURFACE, surface + 1, 1.0, 0.0, 0.0
        else:
            z = faces[layer + (step != to_top)]
            layer += -1 if step == to_top else 1
            opening += (gradient - section.gradient_hz[layer]) * cos * cos * width / (sin * c * c)
        if boundary != NO_BOUNCE:
            along, into = cos * facet_cos + sin * facet_sin, sin * facet_cos - cos * facet_sin
            cos, sin = along * facet_cos + into * facet_sin, along * facet_sin - into * facet_cos
            # In the mirror, the reflected arc goes straight on with its curvature reversed.
            opening += (gradient * cos / c - curvature) * width * along / (into * c)
            width, opening, grazing_sin = -width, -opening, min(abs(into), 1.0)
            # A ray that skips along a slope never turns, but its hops may be as low.
            quick_turns += boundary == SEABED and into**2 * c < -2 * gradient * section.thinnest_m
            kept *= section.kept[boundary, int(grazing_sin * (section.kept.shape[1] - 1))]
            earlier, history = history, history * _HASH + (2 + facet if boundary == SEABED else 1)
            reversed_at_m = z
            if bounces.size:
                bounce = (bottom if boundary == SEABED else surface) - 1
                bounces[boundary, bounce, 0], bounces[boundary, bounce, 1] = c, grazing_sin
        if bounces.size:
            delay_s += _travel_s(step * math.sqrt(shrink), old_c, c, gradient)
        if course.size:
            course[steps, 0], course[steps, 1] = r, z
        steps += 1
    ray.arrives, ray.depth_m, ray.cos, ray.sin, ray.speed_m_s = arrives, z, cos, sin, c
    ray.width_m, ray.delay_s, ray.length_m = width, delay_s, length_m
    ray.history, ray.earlier_history, ray.steps = history, earlier, steps
    ray.surface_bounces, ray.bottom_bounces = surface, bottom
    ray.turns, ray.caustics = turns, caustics


@_compiled
def march(section: Section, rays: Array, bounces: Floats, courses: Floats) -> None:
    """As `_march`, with a first axis of rays."""
    for n in range(len(rays)):
        _march(section, rays[n], bounces[n], courses[n])


@_compiled
def aim(
    section: Section, stack: Array, depth_m: float, found: Array, no_logs: Any
) -> tuple[int, int]:
    """Put the rays that arrive at this depth in `found`. Return their number and the steps taken.

    `stack` holds a fan that has been marched, in order, and then `SPARE` unused records. A gap in
    the fan is halved for as long as it may hide a ray.
    """
    top, n_found, steps = len(stack) - SPARE - 1, 0, 0
    while top and n_found < len(found) and steps < MOST_SEARCH_STEPS:
        left, right = stack[top - 1], stack[top]
        if _may_hide(left, right, depth_m, section.sliver_m):
            middle_rad = (left.launch_rad + right.launch_rad) / 2
            stack[top + 1] = right
            stack[top].launch_rad = middle_rad
            _march(section, stack[top], *no_logs)
            top, steps = top + 1, steps + stack[top].steps
            continue
        # An eigenray that bounces on a corner lies just where two families meet.
        meet = left.arrives and right.arrives and right.launch_rad - left.launch_rad < FINEST_RAD
        straddle = (left.depth_m > depth_m) != (right.depth_m > depth_m)
        if straddle and (meet or _are_alike(left, right)):
            found[n_found] = left
            n_found += _polish(section, found[n_found], right.launch_rad, depth_m, no_logs)
        top -= 1
    return n_found, steps


@_compiled
def _are_alike(left: Ray, right: Ray) -> bool:
    return bool(left.arrives and right.arrives and left.history == right.history)


@_compiled
def _sweep_m(ray: Ray, gap_rad: float) -> float:
    """How much deeper a ray that is launched so much further down would be, to first order."""
    return float(gap_rad * ray.width_m / (ray.cos if ray.arrives else 1.0))


@_compiled
def _may_hide(left: Ray, right: Ray, depth_m: float, sliver_m: float) -> bool:
    """Whether there may be more between two rays than one clean crossing of `depth_m`."""
    gap_rad = right.launch_rad - left.launch_rad
    if gap_rad < FINEST_RAD:
        return False
    left_miss, right_miss = left.depth_m - depth_m, right.depth_m - depth_m
    left_sweep, right_sweep = _sweep_m(left, gap_rad), _sweep_m(right, gap_rad)
    if _are_alike(left, right):
        rise = right_miss - left_miss
        bow = max(abs(rise - left_sweep), abs(rise - right_sweep))
        if left_miss * right_miss < 0:
            return bool(bow > abs(rise) / 2 + HIT_M)
        return bool(bow > min(abs(left_miss), abs(right_miss)) + HIT_M)
    if left.history == right.history and left.arrives == right.arrives:
        return False
    # Where rays are chaotic there are endless families, each spread too thin to be heard.
    spread = min(abs(left.width_m) / left.length_m, abs(right.width_m) / right.length_m)
    if spread > MOST_SPREAD and left.turns >= CHAOTIC_TURNS:
        return bool(gap_rad * max(left.length_m, right.length_m) > sliver_m)
    # Either ray's own family may reach the depth before it ends.
    if left.arrives and left_miss * (left_miss + 1.5 * left_sweep) <= 0:
        return True
    if right.arrives and right_miss * (right_miss - 1.5 * right_sweep) <= 0:
        return True
    # Or a third family may lie between the two, unless one bounce is all that parts them.
    adjoin = left.history == right.earlier_history or right.history == left.earlier_history
    widest_m = sliver_m * (ADJOINING if adjoin and left.arrives == right.arrives else 1)
    return max(abs(left_sweep), abs(right_sweep)) > widest_m


@_compiled
def _polish(section: Section, ray: Ray, high_rad: float, depth_m: float, no_logs: Any) -> bool:
    """Newton's method from one end of a bracket, which bisects if it leaves it. True on a hit."""
    low_rad, starts_deeper = ray.launch_rad, ray.depth_m > depth_m
    for _ in range(40):
        guess = ray.launch_rad - (ray.depth_m - depth_m) / _sweep_m(ray, 1.0)
        ray.launch_rad = guess if low_rad < guess < high_rad else (low_rad + high_rad) / 2
        _march(section, ray, *no_logs)
        if abs(ray.depth_m - depth_m) < HIT_M:
            break
        if (ray.depth_m > depth_m) == starts_deeper:
            low_rad = ray.launch_rad
        else:
            high_rad = ray.launch_rad
    return bool(ray.arrives and abs(ray.depth_m - depth_m) < 1000 * HIT_M)
