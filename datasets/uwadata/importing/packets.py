"""Numbering packets so that a transmission's rows share one, and no two transmissions do."""

from collections.abc import Mapping

import numpy as np

from uwadata.arrays import Array
from uwadata.errors import UserError, listed
from uwadata.importing.matching import CirIndex
from uwadata.importing.names import POSITIONS, as_pattern, differences
from uwadata.importing.options import ABSENT, Decisions, ImportOptions


def positions(
    cirs: CirIndex, columns: Mapping[str, Array], options: ImportOptions, decisions: Decisions
) -> dict[str, Array]:
    """The packet, block and hydrophone of each CIR, where they are known."""
    arrays = cirs.arrays
    known = {name: np.concatenate([p.places[name] for p in arrays]) for name in arrays[0].places}
    known |= {name: _numbered(columns[name]) for name in POSITIONS if name in columns}
    texts, recordings = [p.name.text for p in arrays], [p.name.recording for p in arrays]
    if len(arrays) == 1 and options.columns.get("packet") == ABSENT:
        return known
    if options.files == "separate" and len(arrays) > 1:
        return known | _by_recording(known, cirs.array_of, decisions)
    if "packet" in columns:
        if not options.files and len({array.path for array in arrays}) > 1:
            _check_repeats(known, cirs, decisions)
        return known
    if options.files == "hydrophones" or len(set(recordings)) == 1:
        by_file = cirs.array_of * (options.files == "hydrophones")
        packets = {} if "packet" in known else _from_order(known, by_file, decisions)
        return ({"hydrophone": by_file} if by_file.any() else {}) | known | packets
    if recordings == texts:
        _check_separate(texts, is_one_each=not known and len(cirs.array_of) == len(arrays))
    return known | _by_recording(
        known, _by_appearance(np.array(recordings))[cirs.array_of], decisions
    )


def _numbered(values: Array) -> Array:
    """Numbers as they are, and names by their order of first appearance."""
    if values.dtype.kind != "U":
        return values
    if np.char.isdecimal(values).all() and np.char.str_len(values).max() < 19:
        return values.astype(np.int64)
    return _by_appearance(values)


def _by_appearance(values: Array) -> Array:
    _, first, inverse = np.unique(values, axis=0, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse.ravel()]


def _check_separate(texts: list[str], is_one_each: bool) -> None:
    """Ask, unless the files are one series of transmissions by name, or of single CIRs."""
    outline, meanings = differences(texts, {})
    if meanings == ["packet"] or (meanings == [""] and is_one_each):
        return
    fields = [meaning if meaning != "packet" else "" for meaning in meanings]
    if not any(fields) and "" in meanings:
        fields[-1 - meanings[::-1].index("")] = "hydrophone"
    pattern = as_pattern(outline, fields)
    raise UserError(
        f"Nothing says whether {listed(texts, 4)} hold the same transmissions, which a split must "
        "keep together. Pass --files separate if no two do, or --files hydrophones if all do, row "
        "for row. If the names tell, add a pattern that marks the hydrophone or the block, as in "
        f"--pattern '{pattern or 'tx*_{hydrophone}'}'."
    )


def _check_repeats(known: Mapping[str, Array], cirs: CirIndex, decisions: Decisions) -> None:
    """A number may recur in another file only for other hydrophones or blocks of its packet."""
    order = np.lexsort([cirs.array_of, *known.values()])
    is_same = np.all([np.diff(key[order]) == 0 for key in known.values()], axis=0)
    if len(clashes := np.flatnonzero(is_same & (np.diff(cirs.array_of[order]) != 0))):
        first, second = order[clashes[0] :][:2]
        raise UserError(
            f"Packet {known['packet'][first]:.0f} is both {cirs.describe(first)} and "
            f"{cirs.describe(second)}. Pass --files separate if each file numbers its own "
            "transmissions, or --files hydrophones if equal numbers mean the same transmission."
        )
    decisions.add("Equal packet numbers are one packet, in whichever file.")


def _from_order(known: Mapping[str, Array], file: Array, decisions: Decisions) -> dict[str, Array]:
    """Packets for one recording that states none, from its blocks and hydrophones."""
    receiver = _by_appearance(np.c_[file, np.nan_to_num(known.get("hydrophone", file))])
    if "block" not in known and not receiver.any():
        return {}
    packet, forms = np.zeros(len(file), np.int64), set()
    for rows in (np.flatnonzero(receiver == k) for k in range(receiver.max() + 1)):
        blocks = known["block"][rows] if "block" in known else np.zeros(len(rows))
        starts = np.r_[True, np.diff(blocks) <= 0]
        packet[rows] = np.cumsum(starts) - 1
        forms |= {(starts.sum(), first) for first in np.unique(blocks[starts])}
    if len(forms) > 1:
        raise UserError(
            "No packets are stated, and the hydrophones have different numbers of rows or the "
            "blocks do not start again from one number. Add a variable 'packet', or pass "
            "--packet none if no two rows are of the same transmission."
        )
    if not packet.any():
        return {}  # blocks that never start again say nothing of packets
    if "block" in known:
        decisions.add("A packet begins wherever a hydrophone's block numbers start again.")
    else:
        decisions.add("The n-th row of every hydrophone is one transmission, and shares a packet.")
    return {"packet": packet}


def _by_recording(
    known: Mapping[str, Array], recording: Array, decisions: Decisions
) -> dict[str, Array]:
    if "packet" not in known:
        decisions.add(f"No packets are stated, so the files make {recording.max() + 1} packets.")
        return {"packet": recording}
    decisions.add("The packets of different files are distinct, and are numbered afresh.")
    own = np.unique(known["packet"], return_inverse=True)[1]
    packet = np.unique(recording * len(own) + own, return_inverse=True)[1]
    return {"packet": np.where(np.isfinite(known["packet"]), packet, np.nan)}
