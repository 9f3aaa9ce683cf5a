"""Which variable fills each of a dataset's columns, and what a file says of its kind."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from uwadata.columns import COLUMNS, USUAL_RECEIVER
from uwadata.errors import UserError, listed
from uwadata.formats.storage import FORMAT, NOTES, check_version, noted_provenance
from uwadata.formats.variables import Variable
from uwadata.importing import names
from uwadata.importing.axes import fits_rows
from uwadata.importing.options import ABSENT, Decisions, ImportOptions, flag
from uwadata.provenance import KINDS, Provenance

_PERCENT_WORDS = {"%", "percent", "pct", "percentage"}
_LEAST_PLAUSIBLE_HZ = 200  # under a name with no unit, less is more likely in kHz
_LEAST_AUDIO_HZ = 16_000  # from here up, 'fs' is as likely to be the recording's rate
_SIGNS_OF_SIMULATION = ("ber_oracle", "recipe", "simulator_version", "simulated", "is_simulated")


def choose_columns(
    variables: Sequence[Variable],
    shape: tuple[int, ...],
    cir: str,
    options: ImportOptions,
    decisions: Decisions,
) -> dict[str, Variable]:
    """The variable for each column and condition beside the CIRs called `cir`, of that `shape`."""
    chosen = {
        column: variable
        for column, given in options.columns.items()
        if given != ABSENT and (variable := _given(variables, column, str(given)))
    }
    free = [v for v in variables if v not in chosen.values() and not names.is_condition(v)]
    is_counted = options.columns.get("n_errors", ABSENT) != ABSENT
    settled = {*options.columns, *(["ber"] if is_counted else [])}
    for column in (column for column in COLUMNS if column not in settled):
        if candidates := _candidates(free, column, shape, cir.rpartition(".")[0]):
            chosen[column] = names.only(candidates, f"'{column}'", flag(column, "NAME"))
            if not names.is_called(chosen[column], column):
                decisions.add(f"{column} is {_described(chosen[column], column)}.")
    for column, variable in chosen.items():
        if not (variable.is_real or (variable.is_text and column in names.POSITIONS)):
            raise UserError(
                f"{variable} cannot be '{column}', which is real numbers. Save it as a plain "
                f"array, or pass {flag(column, 'NAME')} or {flag(column, ABSENT)}."
            )
        if column.endswith("_hz"):
            _check_hertz(variable, column)
    if "sample_rate_hz" in chosen.keys() - options.columns.keys():
        _check_rate_of_taps(chosen["sample_rate_hz"], chosen.get("carrier_hz"))
    stated = {v.name.partition(".")[2]: v for v in variables if names.is_condition(v)}
    asked = filter(None, (names.named(variables, name) for name in options.conditions))
    conditions = stated | {"_".join(names.own_words(v)): v for v in asked}
    return chosen | {names.CONDITION + c: v for c, v in conditions.items() if v.is_real and v.size}


def is_in_percent(ber: Variable, options: ImportOptions) -> bool:
    says_percent = not _PERCENT_WORDS.isdisjoint(names.own_words(ber))
    return options.ber_unit == "percent" if options.ber_unit else says_percent


def _given(variables: Sequence[Variable], column: str, given: str) -> Variable | None:
    """The value or the variable that the user gave. The variable may be in another file."""
    try:
        value = float(given)
    except ValueError:
        return names.named(variables, given)
    if not COLUMNS[column].low <= value <= COLUMNS[column].high:
        raise UserError(f"{flag(column, given)} is out of range for {column}.")
    return Variable.of(Path(), column, value)


def _candidates(
    free: Sequence[Variable], column: str, shape: tuple[int, ...], struct: str
) -> list[Variable]:
    """The variables with the column's own name or, failing that, with a like one."""
    exact = [v for v in free if names.is_called(v, column) and (v.size or v.unreadable)]
    alike = [v for v in free if names.resembles(v, column) and (v.size or v.unreadable)]
    if column in USUAL_RECEIVER:  # such as a code rate of [2 3], which need not stop an import
        exact, alike = [], exact or alike
    if COLUMNS[column].role == "link":  # such as 'bits', the payload itself
        alike = [v for v in alike if v.is_number or (v.is_real and fits_rows(v, shape))]
    if COLUMNS[column].role == "label":
        alike = [v for v in alike if not v.is_text]
        alike = [v for v in alike if fits_rows(v, shape)] or alike
    candidates = exact or alike
    return [v for v in candidates if struct and v.name.startswith(f"{struct}.")] or candidates


def _described(variable: Variable, column: str) -> str:
    if column.endswith("_hz") and variable.is_real:
        return f"'{variable.name}', {variable.read().flat[0]:.10g} Hz"
    return str(variable)


def _check_hertz(variable: Variable, column: str) -> None:
    value, words = variable.read().max(initial=0), names.own_words(variable)
    says_khz = "khz" in words or words[-2:] == ("k", "hz")
    if says_khz or (0 < value < _LEAST_PLAUSIBLE_HZ and "hz" not in words):
        raise UserError(
            f"'{variable.name}' is {value:g}, which may be in kHz. "
            f"Give it in hertz, as in {flag(column, f'{1000 * value:.10g}')}."
        )


def _check_rate_of_taps(rate: Variable, carrier: Variable | None) -> None:
    """Ask about a rate that a passband recording could have, unless its name says whose it is."""
    if names.is_called(rate, "sample_rate_hz") or {"delay", "tau"} & {*names.own_words(rate)}:
        return
    hertz = rate.read().max()
    if hertz >= _LEAST_AUDIO_HZ or (carrier and 0 < 2 * carrier.read().max() < hertz):
        raise UserError(
            f"'{rate.name}' is {hertz:.10g} Hz, which may be the rate of the recording and not of "
            f"the CIR's taps. Pass --sample-rate {hertz:.10g} if the taps are {1e6 / hertz:.4g} "
            "microseconds apart, or else --sample-rate with their own rate."
        )


def own_metadata(variables: Sequence[Variable]) -> dict[str, Any]:
    """What uwabench noted in a file that it wrote. Empty for any other file."""
    stated = {v.name: v.read().item() for v in variables if v.name in NOTES and v.size == 1}
    if stated.get("format") != FORMAT:
        return {}
    check_version(stated)
    return stated


def provenance_of(
    variables: Sequence[Variable], own: Mapping[str, Any], options: ImportOptions
) -> Provenance:
    called_kind = [v for v in variables if names.is_called(v, "kind")]
    stated = {w.strip().lower() for v in called_kind if v.is_text for w in np.unique(v.read())}
    stated |= {f"unreadable ({v.unreadable})" for v in called_kind if v.unreadable}
    kind = next((kind for kind in KINDS if kind in stated), None)
    if kind and options.kind and KINDS.index(options.kind) > KINDS.index(kind):
        raise UserError(f"it says that its data are {kind}, so they cannot be {options.kind}.")
    if (stated - set(KINDS) or (own and not kind)) and not options.kind:
        raise _kind_question(f"its 'kind' is {listed(sorted(stated)) if stated else 'missing'}")
    signs = [v for v in variables if _suggests_simulation(v)]
    if signs and not (kind or options.kind):
        raise _kind_question(f"it states no kind, and {signs[0]} suggests a simulation")
    return noted_provenance({**own, "kind": options.kind or kind or "measured"})


def _suggests_simulation(variable: Variable) -> bool:
    is_named = any(names.is_called(variable, name) for name in _SIGNS_OF_SIMULATION)
    return is_named and (not variable.is_number or bool(variable.read().item()))


def _kind_question(doubt: str) -> UserError:
    return UserError(f"{doubt}. Say which it is with --kind: {', '.join(KINDS)}.")
