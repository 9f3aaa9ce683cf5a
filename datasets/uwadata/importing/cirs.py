"""Finding the impulse responses among a file's variables, and making them complex."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from uwadata.arrays import Array
from uwadata.errors import UserError, listed
from uwadata.formats.variables import Variable
from uwadata.formats.variables.opening import TEXT_SUFFIXES
from uwadata.importing import names
from uwadata.importing.axes import fits_rows
from uwadata.importing.options import Decisions, ImportOptions

_PART_NAMES = [
    ("real", "imag"),
    ("real", "imaginary"),
    ("re", "im"),
    ("^r|r$", "i"),
    ("^i|i$", "q"),
]
_CIR_WORDS = {"cir", "cirs", "h", "taps", "tap", "impulse"}
_SPECTRUM_WORDS = {"f", "hf", "fd", "freq", "frequency", "fft", "cfr", "ctf", "csi", "spectrum"}


def elements(
    variables: Sequence[Variable], options: ImportOptions, decisions: Decisions
) -> Iterator[tuple[str, Sequence[Variable]]]:
    """The variables of each element, with its name, if the CIRs are in a ragged struct or cell."""
    is_sounded = any(v.name in ("fs_t", "params.fs_time") for v in variables)
    if is_sounded and not (options.axes or options.labels or names.labels(variables, options)):
        raise UserError(  # before reading a Watermark or uwa-channels file, which may be huge
            "this is a sounded channel, with no BER. 'uwabench replay' makes labelled pairs from "
            "it. To import its CIRs as they are, name their axes, as in --axes row,tap."
        )
    largest = {max(v.elements, key=lambda e: e.size): v for v in variables if v.elements}
    plain = [v for v in variables if not v.elements]
    found = find_cirs([*plain, *largest], options) if largest else ()
    if not found or found[0] not in largest:
        yield "", variables
        return
    cirs = largest[found[0]].elements
    decisions.add(f"The elements of '{cirs[0].name}' differ in shape. Each is read as a file is.")
    for k, cir in enumerate(cirs):
        if cir.size:
            name = f":{cir.name.partition('.')[0]}({k + 1})"
            yield name, [_element(variable, k, len(cirs)) for variable in variables]
        else:
            decisions.add(f"Empty elements of '{cir.name}', such as number {k + 1}, are left out.")


def _element(variable: Variable, index: int, n_elements: int) -> Variable:
    if len(variable.elements) == n_elements:
        return variable.elements[index]
    if variable.has_row_axis and variable.shape[0] == n_elements:
        return replace(variable.holding(variable[index]), has_row_axis=False)
    if variable.lengths == (n_elements,):
        return variable.holding(variable.read().ravel()[index])
    return variable


def find_cirs(variables: Sequence[Variable], options: ImportOptions) -> tuple[Variable, ...]:
    """The variable that holds the CIRs, or its real and imaginary parts, or nothing."""
    if options.cir:
        return _chosen(variables, options.cir, options.imag)
    arrays = [v for v in variables if v.is_numeric and not names.is_condition(v)]
    partner = {v: imag for v in arrays if (imag := _imaginary_part(v, arrays))}
    candidates = [v for v in arrays if v not in partner.values()]
    if not (exact := [v for v in candidates if names.is_called(v, "cir")]):
        candidates = [v for v in candidates if v in partner or _could_be_cir(v, options)]
        labels = names.labels(arrays, options)
        labelled = [v for v in candidates if any(fits_rows(label, _size(v)) for label in labels)]
        candidates = labelled or candidates
    if not (exact or candidates):
        return ()
    found = names.only(exact or candidates, "the CIRs", "--cir NAME")
    return (found, partner[found]) if found in partner else (found,)


def read_cirs(
    found: tuple[Variable, ...], options: ImportOptions, decisions: Decisions
) -> tuple[Array, tuple[str, ...]]:
    """The values as the file arranges them, and their axes if the user named them."""
    first, axes = found[0], tuple(options.axes)
    if not first.size:
        raise UserError(f"{first} is empty.")
    if not options.domain and _SPECTRUM_WORDS.intersection(names.own_words(first)):
        raise UserError(
            f"{first} is named like a frequency response. Pass --domain frequency if it is one, "
            "in the order of an FFT, or --domain delay if it holds CIRs."
        )
    if len(found) == 2:
        decisions.add(f"The CIRs are {first} plus j times '{found[1].name}'.")
        return _complex(first.read(), found[1].read()), axes
    if not names.is_called(first, "cir"):
        decisions.add(f"The CIRs are {first}.")
    if first.own_name == "H" and not options.domain:
        decisions.add(
            "If 'H' holds frequency responses instead, import it with --domain frequency."
        )
    values = first.read()
    if first.is_complex or options.parts:
        return values, axes
    part = _part_axis(first, axes)
    if part is not None:
        decisions.add(f"The axis of length 2 in {first} holds the real and imaginary parts.")
        parts = np.moveaxis(values, part, 0)
        return _complex(*parts), tuple(a for a in axes if a != "part")
    if not names.is_called(first, "cir") or first.path.suffix.lower() in TEXT_SUFFIXES:
        raise UserError(
            f"{first} is not complex. Pass --parts interleaved if each CIR runs re, im, re, im; "
            "--parts halves if all its real parts come first; --parts real if it has no "
            "imaginary part; or --cir NAME --imag NAME if that is in another variable."
        )
    decisions.add(f"{first} is taken to have no imaginary part.")
    return values, axes


def as_taps(rows: Array, options: ImportOptions) -> Array:
    """Rows of the file's numbers as the complex taps of CIRs."""
    if options.parts in ("interleaved", "halves"):
        if np.iscomplexobj(rows) or rows.shape[1] % 2:
            raise UserError(f"--parts {options.parts} needs an even number of real values per CIR.")
        is_halved = options.parts == "halves"
        rows = _complex(*np.hsplit(rows, 2) if is_halved else (rows[:, 0::2], rows[:, 1::2]))
    with np.errstate(over="ignore", invalid="ignore"):
        taps = np.fft.ifft(rows) if options.domain == "frequency" else rows
        return np.ascontiguousarray(taps, np.complex64)


def _chosen(variables: Sequence[Variable], cir: str, imag: str | None) -> tuple[Variable, ...]:
    if not (first := names.named(variables, cir)):
        return ()
    second = names.named(variables, imag) if imag else _imaginary_part(first, variables)
    if not first.is_numeric:
        raise UserError(f"{first} does not hold numbers, so it cannot be the CIRs.")
    if second is None and imag:
        raise UserError(f"there is no variable '{imag}'. There are: {listed(variables, 30)}.")
    if second is None:
        return (first,)
    if not (first.is_real and second.is_real and first.shape == second.shape):
        raise UserError(f"{first} and {second} must be real and of one shape to be the two parts.")
    return first, second


def _imaginary_part(real: Variable, variables: Sequence[Variable]) -> Variable | None:
    """The variable whose name differs only as 'h_im' does from 'h_re'."""
    if not real.is_real or real.size < 2:
        return None
    key = "".join(names.words(real.name))
    wanted = {
        key[: match.start()] + imag + key[match.end() :]
        for pattern, imag in _PART_NAMES
        for match in re.finditer(pattern, key)
    }
    partners = [v for v in variables if v.is_real and "".join(names.words(v.name)) in wanted]
    if partners and len(real.lengths) > 1 and partners[0].shape != real.shape:
        raise UserError(f"{real} and {partners[0]} differ in shape, so they are not two parts.")
    return next((v for v in partners if v.shape == real.shape), None)


def _could_be_cir(variable: Variable, options: ImportOptions) -> bool:
    if variable.is_complex:
        return variable.size > 1
    if names.labels([variable], options):
        return False
    n_axes = len(variable.lengths)
    is_described = options.parts or _CIR_WORDS.intersection(names.own_words(variable))
    return bool(n_axes >= 2 and is_described) or (n_axes >= 3 and variable.lengths[-1] == 2)


def _size(variable: Variable) -> tuple[int, ...]:
    """The lengths of the axes, less a last one that holds real and imaginary parts."""
    has_parts = variable.is_real and variable.lengths[-1:] == (2,)
    return variable.lengths[:-1] if has_parts else variable.lengths


def _part_axis(variable: Variable, axes: tuple[str, ...]) -> int | None:
    long_axes = [k for k, n in enumerate(variable.shape) if n != 1]
    pairs = [k for k in long_axes if variable.shape[k] == 2]
    for counted in (range(len(variable.shape)), long_axes):  # --axes may leave out the short ones
        if len(axes) == len(counted):
            part = dict(zip(axes, counted, strict=True)).get("part")
            if part not in (None, *pairs):
                raise UserError(f"--axes calls an axis of {variable} 'part', but it is not 2 long.")
            return part
    if len(long_axes) >= 2 and long_axes[-1] in pairs:
        return long_axes[-1]
    return pairs[0] if len(pairs) == 1 and len(long_axes) >= 3 else None


def _complex(real: Array, imag: Array) -> Array:
    values = np.empty(real.shape, np.result_type(real, imag, np.complex64))
    values.real, values.imag = real, imag
    return values
