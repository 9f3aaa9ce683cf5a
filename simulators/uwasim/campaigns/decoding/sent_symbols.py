"""What was sent, from the symbols on every subcarrier: the carrier map, the pilots and the bits."""

from collections.abc import Iterator

import numpy as np
import scipy.fft
from scipy.ndimage import uniform_filter1d

from uwadata.arrays import Array, Bools, Complexes, Floats, Ints
from uwadata.errors import UserError
from uwasim.campaigns.decoding.constellation import (
    FEW_SYMBOLS,
    are_points,
    gains_of_blocks,
    nearest_points,
    symmetry,
)
from uwasim.campaigns.decoding.sent import Payload, Sent
from uwasim.link.carriers import Role
from uwasim.link.constellations import BITS_PER_SYMBOL
from uwasim.link.modem import Modem
from uwasim.link.waveform import hard_bits
from uwasim.support.numerics import phasors

_EMPTY = 0.03  # of the usual power. The inner points of 16-QAM have 0.2, and a pulse's edge 0.5
_CONSTANT = 0.98
_MOST_ODD = 0.15  # of the data subcarriers, which may hold something else and are then not read
_FEWEST_TO_TELL = 32  # symbols, among which a constellation is sure to show its size


def readings_of_symbols(symbols: Array, modem: Modem) -> list[Sent]:
    """Every way to read a matrix of blocks by subcarriers, or packets of those, that fits `modem`.

    A matrix does not say whether its subcarriers rise or are in the order of an FFT, nor whether
    the carrier's phase runs on from a training block. Only a recording can tell.
    """
    packets = _as_packets(symbols, modem)
    n_sent = packets.shape[1]
    whole = modem if "blocks" in modem.model_fields_set else with_blocks(modem, n_sent)
    # Our chirp is centred on its samples, so it lies half a sample before one that starts at zero.
    blocks = np.subtract(whole.exact_layout.blocks[:n_sent], 0.5 * (modem.preamble is None))
    layout = whole.exact_layout._replace(blocks=tuple(blocks.tolist()))
    restarts = phasors(-np.array(layout.blocks) * modem.carrier_hz / modem.bandwidth_hz)
    has_steps = modem.training_interval and abs(restarts - restarts[0]).max() > 0.1
    readings, errors = [], []
    for ordered in (packets, scipy.fft.ifftshift(packets, axes=-1)):
        for phases in (1, restarts[:, None]) if has_steps else (1,):
            try:
                fitted, payloads = payloads_of(ordered * phases, with_blocks(modem, n_sent))
                readings.append(Sent(fitted, layout, payloads, "symbols"))
            except UserError as error:
                errors.append(error)
    if not readings:
        raise errors[0]
    return readings


def with_blocks(modem: Modem, n_blocks: int) -> Modem:
    """The modem whose packet has so many blocks, training blocks included."""
    in_row = modem.training_interval + 1
    if n_blocks % in_row:
        raise UserError(
            f"its {n_blocks} blocks are not groups of one training block and "
            f"{modem.training_interval} of data. Check modem.training_interval."
        )
    return modem.model_copy(update={"blocks": n_blocks // in_row * modem.blocks_a_row})


def _as_packets(symbols: Array, modem: Modem) -> Complexes:
    """With the axes (packet, block, subcarrier). MATLAB's are often the other way round."""
    if not (abs(symbols) < np.finfo(np.float32).max).all():
        raise UserError("some of its symbols are NaN, infinite or absurdly large.")
    axes = [axis for axis in (-1, 0, 1)[: symbols.ndim] if symbols.shape[axis] == modem.subcarriers]
    if not axes or symbols.ndim > 3:
        raise UserError(
            f"it holds {' x '.join(map(str, symbols.shape))} symbols, and modem.subcarriers is "
            f"{modem.subcarriers}. Give blocks by subcarriers, with zeros on the nulls."
        )
    packets = symbols.T if axes[0] == 0 else np.moveaxis(symbols, axes[0], -1)
    packets = np.array(packets, np.complex64, ndmin=3)
    if "blocks" not in modem.model_fields_set:
        return packets
    n_blocks = len(modem.layout.blocks)
    if len(packets) == n_blocks != packets.shape[1]:
        return packets.swapaxes(0, 1)
    if packets.shape[1] > n_blocks and packets.shape[1] % n_blocks:
        raise UserError(
            f"it holds {packets.shape[1]} blocks, and the modem's packet has {n_blocks}. "
            "Check modem.blocks, or leave it out."
        )
    return packets.reshape(-1, min(n_blocks, packets.shape[1]), modem.subcarriers)


def payloads_of(packets: Complexes, modem: Modem) -> tuple[Modem, list[Payload]]:
    """The modem with the carrier map and constellation that `packets` show, and their payloads.

    `packets` have the axes (packet, block, subcarrier), in the order of an FFT. Each block may have
    its own scale and rotation, and a pulse may have shaped the band.
    """
    if not packets.any(axis=-1).all():
        raise UserError("some of its blocks hold nothing but zeros.")
    rising = scipy.fft.fftshift(packets / abs(packets).max(), axes=-1)
    is_data = np.arange(packets.shape[1]) % (modem.training_interval + 1) > 0
    is_data |= not modem.training_interval
    roles = _roles_in_use(rising, is_data, modem)
    constellation, gains, shape, roles = _fitted(rising[:, is_data], roles, modem)
    keys = {"carrier_map": roles.tolist(), "pilot_symbols": None, "constellation": constellation}
    modem = modem.model_copy(update=keys)

    pilots = packets[:, :: modem.training_interval + 1].take(modem.carriers.pilots, axis=-1)
    if (abs(pilots) ** 2 < _EMPTY / 3 * np.median(abs(pilots) ** 2)).any():
        raise UserError("some of its pilots are zero. Give a modem.carrier_map without those.")
    gains = _turned_alike(gains.reshape(len(packets), modem.n_rows, -1), pilots, modem)
    if modem.training_interval:  # a training block takes the gain of the data that follow it
        gains = np.dstack([gains[..., :1], gains])
    turns = (gains[..., :1] / gains).reshape(len(packets), -1).astype(np.complex64)
    scaled: Complexes = (rising / (gains.reshape(len(packets), -1, 1) * shape)).astype(np.complex64)
    symbols = scipy.fft.ifftshift(scaled, axes=-1)
    bits = hard_bits(symbols[:, is_data].take(modem.carriers.data, -1), modem.bits_per_symbol)
    return modem, list(map(Payload, bits.reshape(len(packets), modem.n_rows, -1), symbols, turns))


def _roles_in_use(rising: Complexes, is_data: Bools, modem: Modem) -> Ints:
    """The map so far: the modem's own less what is empty, or else nulls and constant pilots."""
    data = rising[:, is_data]
    has_data = _is_filled(data)
    is_trained = _is_filled(rising[:, ~is_data]) if modem.training_interval else has_data
    # An empty band beside the data says too little of the frequency offset to serve as nulls.
    is_inside = np.maximum.accumulate(has_data) & np.maximum.accumulate(has_data[::-1])[::-1]
    roles = np.select([has_data, is_inside], [Role.DATA, Role.NULL], Role.OTHER)
    if modem.carrier_map is not None:
        stated = np.array(modem.carrier_map)
        n_odd = np.sum(has_data & (stated == Role.NULL))
        if n_odd > np.sum(stated == Role.NULL) / 2:
            raise UserError(f"it has symbols on {n_odd} of the nulls of modem.carrier_map.")
        is_read = np.isin(stated, [Role.PILOT, Role.DATA])
        roles = np.where(is_read & ~has_data, roles, stated)
        roles[has_data & ~is_read] = Role.OTHER
    elif "pilot_spacing" not in modem.model_fields_set or modem.training_interval:
        roles[_sure_pilots(data, has_data)] = Role.PILOT
    roles[has_data != is_trained] = Role.OTHER
    if Role.DATA not in roles:
        raise UserError("it has no data on the modem's data subcarriers.")
    return roles


def _is_filled(blocks: Complexes) -> Bools:
    power = np.mean(abs(blocks) ** 2, axis=(0, 1))
    return np.asarray(power > _EMPTY * np.median(power[power > _EMPTY / 3 * power.max()]))


def _are_constant(blocks: Complexes) -> Bools:
    """The subcarriers that do no more than turn steadily from one block to the next."""
    steps = blocks[:, 1:] * blocks[:, :-1].conj()
    power = abs(blocks[:, 1:]) ** 2 + abs(blocks[:, :-1]) ** 2
    return np.asarray(abs(steps.sum((0, 1))) > _CONSTANT / 2 * power.sum((0, 1)))


def _sure_pilots(blocks: Complexes, is_filled: Bools) -> Bools:
    """The constant subcarriers, unless data could be so by chance or by being repeated."""
    constant, n_filled = _are_constant(blocks) & is_filled, is_filled.sum()
    by_chance = 2.0 ** (2 - blocks.shape[1]) * n_filled
    is_sure = by_chance < 0.05 and max(n_filled / 20, 2) <= constant.sum() <= 0.6 * n_filled
    return np.asarray(constant & is_sure)


def _fitted(data: Complexes, roles: Ints, modem: Modem) -> tuple[str, Complexes, Floats, Ints]:
    """The smallest constellation that fits, each block's gain, the band's shape and the map."""
    is_stated = "constellation" in modem.model_fields_set
    is_sure = data[..., roles == Role.DATA].size >= _FEWEST_TO_TELL
    for name in BITS_PER_SYMBOL if is_sure else [modem.constellation]:
        for trial in _with_pilots(roles, data, modem):
            if Role.DATA not in trial:
                continue
            gains, shape = _gains_and_shape(data, trial == Role.DATA, BITS_PER_SYMBOL[name])
            fits = are_points(data / (gains[..., None] * shape), BITS_PER_SYMBOL[name])
            is_odd = (trial == Role.DATA) & ~fits.all(axis=(0, 1))
            if is_odd.sum() > _MOST_ODD * np.sum(trial == Role.DATA):
                continue
            if is_stated and name != modem.constellation:
                raise UserError(
                    f"its symbols are {name}, but modem.constellation is {modem.constellation}."
                )
            return name, gains, shape, _within_pilots(np.where(is_odd, Role.OTHER, trial), modem)
    raise UserError(
        f"its data are not symbols of {', '.join(BITS_PER_SYMBOL)}. If the pilots are of another "
        "kind, check modem.pilot_spacing, modem.carrier_map and modem.training_interval."
    )


def _with_pilots(roles: Ints, data: Complexes, modem: Modem) -> Iterator[Ints]:
    """The map, or if it lacks pilots that map with each comb of them, the likeliest first."""
    if Role.PILOT in roles or modem.training_interval or modem.carrier_map is not None:
        yield roles
        return
    spacing, is_filled = modem.pilot_spacing, roles == Role.DATA
    constant, filled = _are_constant(data), np.flatnonzero(is_filled)
    power = np.mean(abs(data) ** 2, axis=(0, 1))
    level = np.mean(abs(data), axis=(0, 1)) ** 2 / (power + 1e-30)  # 1 if the size never changes

    def likeness(offset: int) -> tuple[float, ...]:
        comb = filled[filled % spacing == offset]
        boost = np.log(np.median(power[comb]) / np.median(power[filled]))
        n_holes = np.ptp(comb) // spacing + 1 - len(comb)
        is_level = np.median(level[comb]) > _CONSTANT
        return constant[comb].all(), is_level, abs(boost) > 0.4, -n_holes, offset == spacing // 2

    offsets = sorted(set((filled % spacing).tolist()), key=likeness, reverse=True)
    # With pilots on every other subcarrier, they would pass for data of a smaller constellation.
    for offset in [o for o in offsets if likeness(o)[:2] == likeness(offsets[0])[:2]]:
        yield np.where(is_filled & (np.arange(len(roles)) % spacing == offset), Role.PILOT, roles)


def _within_pilots(roles: Ints, modem: Modem) -> Ints:
    """Data that lie well beyond the outermost pilots are not read."""
    pilots, place = np.flatnonzero(roles == Role.PILOT), np.arange(len(roles))
    if modem.training_interval or len(pilots) < 2:
        return roles
    beyond = np.maximum(pilots[0] - place, place - pilots[-1]) > 2 * np.diff(pilots).mean()
    return np.where(beyond & (roles == Role.DATA), Role.OTHER, roles)


def _gains_and_shape(
    blocks: Complexes, is_data: Bools, bits_per_symbol: int
) -> tuple[Complexes, Floats]:
    """Each block's gain and each subcarrier's, whose product the symbols were multiplied by."""
    data = blocks[..., is_data]

    def smooth(values: Floats, n_symbols: int) -> Floats:
        width = n_symbols // data[..., 0].size | 1
        return np.asarray(uniform_filter1d(values.mean(axis=(0, 1)), width, mode="nearest"))

    power = abs(data) ** 2
    power /= power.mean(axis=-1, keepdims=True) + 1e-30
    shape = np.sqrt(smooth(power, 200 if bits_per_symbol > 2 else 8)) + 1e-9
    if bits_per_symbol > 2 and data.shape[-1] < FEW_SYMBOLS:  # their powers would show only chance
        shape = np.ones_like(shape)
    for _ in range(3 if bits_per_symbol > 2 else 1):
        gains = gains_of_blocks(data / shape, bits_per_symbol)
        scaled = data / gains[..., None]
        points = nearest_points(scaled / shape, bits_per_symbol)
        shape = abs(smooth((scaled * points.conj()).real, 16) / smooth(abs(points) ** 2, 16)) + 1e-9
    return gains, np.interp(np.arange(len(is_data)), np.flatnonzero(is_data), shape)


def _turned_alike(gains: Complexes, pilots: Complexes, modem: Modem) -> Complexes:
    """Of the rotations that fit, those that make each packet's pilots most like the first's."""
    expected = gains[0] * np.vecdot(pilots[0], pilots)[..., None]
    angle = symmetry(modem.bits_per_symbol)
    return np.asarray(gains * np.exp(1j * angle * np.round(np.angle(expected / gains) / angle)))
