"""What people call variables and files, in any letter case and with any punctuation."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from uwadata.columns import COLUMNS
from uwadata.errors import UserError, listed
from uwadata.formats.variables import Variable, matching
from uwadata.importing.options import ABSENT, ImportOptions

POSITIONS = ("packet", "block", "hydrophone")
LABELS = ("ber", "n_errors")
CONDITION = "conditions."
# Written without punctuation. A name that leaves its unit open, such as "time", is not here.
_ALIASES = {
    "ber": "bers biterrorrate biterrorrates biterrorratio errorrate errrate label labels",
    "decoded_ber": "berdecoded postfecber berpostfec",
    "n_errors": "errors errs nerr nerrs numerr numerrs numerrors biterrors nbiterrors errorcount "
    "errorcounts errcount",
    "n_bits": "bits numbits nbit totalbits bitsperblock bitcount",
    "packet": "pkt transmission txid",
    "block": "blk",
    "hydrophone": "hyd hydro phone receiver",
    "sample_rate_hz": "fs fshz samplerate samplingrate samplingratehz samplingfrequency srate "
    "fsdelay fstau",
    "carrier_hz": "fc fchz carrier carrierfrequency centrefrequency centerfrequency",
    "equaliser_taps": "equalizertaps",
}
_COUNTER_ENDINGS = ("", "id", "idx", "index", "no", "nr", "num", "number")
# A name with one of these is that of a figure about the BER, or of another BER than the measured.
_NOT_THE_LABEL = re.compile(
    r"\b(oracle|pred(icted)?|theor(y|etical)|expected|target|thr(esh(old)?)?|limit|(de)?coded"
    r"|dec|(post|after) ?(fec|decod\w+|viterbi|ldpc)"
    r"|mean|avg|average|median|min|max|std|var|log|db|e \d+|x 10+|1 10+)\b"
)

Key = float | str  # a field of a file's name, or a cell of a table
_FIELD = re.compile(r"\{(\w+)\}")
_MALFORMED = re.compile(r"^[^{]*$|[*}]\{|\}\*|\{\d|(\{\w+\}).*\1")
_NUMBER = r"-?\d+(?:\.\d+)?"
_ROLE = "(?:cirs?|re|im|real|imag|ber|labels?|errors)"
_ROLES = re.compile(rf"(?<![^/])(?:{_ROLE}(?:[-_. ]|$))+|(?:[-_. ]{_ROLE})+$", re.I)
_ALSO_COUNTS = {"tx": "packet", "sym": "block", "symbol": "block"} | dict.fromkeys(
    ("ch", "chan", "channel", "rx", "hp", "el", "elem", "element", "sensor", "mic"), "hydrophone"
)


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """'uncodedBER_2' as ('uncoded', 'ber', '2')."""
    found = re.findall(r"\d+|[A-Z]{2,}s?(?![a-z])|[A-Z]?[^\W\d_A-Z]+|[A-Z]|%", name)
    return tuple(word.lower() for word in found)


def own_words(variable: Variable) -> tuple[str, ...]:
    """The words of a variable's name, without those of the structs around it."""
    return words(variable.own_name)


def is_called(variable: Variable, name: str) -> bool:
    return "".join(own_words(variable)) == name.replace("_", "")


def is_condition(variable: Variable) -> bool:
    return variable.name.lower().startswith(CONDITION)


def resembles(variable: Variable, column: str) -> bool:
    """Whether the variable's name is another spelling of `column`."""
    own = own_words(variable)
    if any(is_called(variable, name) for name in COLUMNS):
        return False
    if column == "ber" and "ber" in own:
        is_given = variable.name == f"{variable.path.stem}_ber"  # the one array in --labels
        return is_given or not _NOT_THE_LABEL.search(" ".join(own))
    letters = "".join(word for word in own if word.isalpha() or variable.name != variable.path.stem)
    is_a_count = COLUMNS[column].role == "position" and letters[-1:] == "s" and variable.size == 1
    return letters in spellings(column) and not is_a_count


@cache
def spellings(column: str) -> list[str]:
    stems = [column.replace("_", ""), *_ALIASES.get(column, "").split()]
    if column not in POSITIONS:
        return stems
    return [f"{column}s", *(stem + ending for stem in stems for ending in _COUNTER_ENDINGS)]


def field_for(variable: Variable) -> str:
    """What a --pattern calls the field that is matched to `variable`."""
    plain = re.sub(r"\W+", "_", variable.own_name.lower()).strip("_")
    return next((position for position in POSITIONS if resembles(variable, position)), plain)


def named_as(variables: Sequence[Variable], name: str, options: ImportOptions) -> list[Variable]:
    """The variables that the user calls `name`, or that have that name or, failing that, a like."""
    if name in options.columns:
        given = options.columns[name]
        return matching(variables, given) if isinstance(given, str) and given != ABSENT else []
    alike = [v for v in variables if name in COLUMNS and resembles(v, name)]
    return [v for v in variables if is_called(v, name)] or alike


def labels(variables: Sequence[Variable], options: ImportOptions) -> list[Variable]:
    return [v for name in LABELS for v in named_as(variables, name, options) if v.is_real]


def wanted(variables: Sequence[Variable], options: ImportOptions) -> list[Variable]:
    """The variables that may become columns or conditions, or that tell the kind of data."""
    found = [v for name in (*COLUMNS, "kind") for v in named_as(variables, name, options)]
    found += [v for name in options.conditions for v in matching(variables, name)]
    return [v for v in variables if v in found or is_condition(v)]


def named(variables: Sequence[Variable], name: str) -> Variable | None:
    if not (found := matching(variables, name)):
        return None
    variable = only(found, f"'{name}'", "its whole name")
    if variable.unreadable:
        raise UserError(f"{variable} cannot be read. Save it as a plain array of numbers.")
    return variable


def only(candidates: Sequence[Variable], role: str, option: str) -> Variable:
    """The one candidate for `role`, or the question that settles it."""
    if len(candidates) == 1:
        return candidates[0]
    if len({v.name for v in candidates}) == 1:
        files = listed(v.path.name for v in candidates)
        raise UserError(f"{files} each hold {candidates[0]}. Leave out all of those files but one.")
    raise UserError(f"{role} could be any of {listed(candidates)}. Choose one with {option}.")


@dataclass(frozen=True)
class FileName:
    text: str  # the path below the folder that all the files share, without its suffix
    fields: Mapping[str, Key]
    recording: str  # less its hydrophone and block, so alike for files of the same transmissions


def as_key(value: Key) -> Key:
    """A name's field or a table's cell, such that '07' equals 7 and 'North' equals 'north'."""
    if not isinstance(value, str):
        return value
    return float(value) if re.fullmatch(rf"\+?{_NUMBER}", value) else value.strip().lower()


def without_role(name: str) -> str:
    """'tx1' for each of 'tx1_re', 'tx1_im' and 'ber_tx1'."""
    return _ROLES.sub("", name)


def read_name(text: str, patterns: Sequence[str]) -> FileName:
    """The name, with the fields of every pattern that matches it. The first to give one wins."""
    spans: dict[str, tuple[int, int]] = {}
    for pattern in patterns:
        if _MALFORMED.search(pattern.lower()):
            raise UserError(
                f"--pattern '{pattern}' needs fields with different names, and text between each "
                "and the next field or *, as in 'tx{packet}_*_hyd{hydrophone}'."
            )
        pieces = _FIELD.split(re.sub(r"\.(mat|np[yz]|h5|hdf5|[ct]sv)$", "", pattern.lower()))
        pieces[0::2] = [re.escape(piece).replace(r"\*", ".*") for piece in pieces[0::2]]
        pieces[1::2] = [f"(?P<{field}>[^/]+?)" for field in pieces[1::2]]
        if match := re.fullmatch(f"(?:.*/)?{''.join(pieces)}", text, re.I):
            spans = {field: match.span(field) for field in match.groupdict()} | spans
    recording = text
    for start, end in sorted((spans[f] for f in {"hydrophone", "block"} & {*spans}), reverse=True):
        recording = f"{recording[:start]}*{recording[end:]}"
    return FileName(text, {f: as_key(text[slice(*span)]) for f, span in spans.items()}, recording)


def differences(texts: Sequence[str], columns: Mapping[str, set[Key]]) -> tuple[str, list[str]]:
    """The names with {} where they differ, and what may be there: a column, a position or ''."""
    split = [re.split(rf"({_NUMBER}|[^\W\d_]+)", text) for text in texts]
    pieces, meanings = split[0].copy(), []
    for k, place in enumerate(zip(*split, strict=True) if len({*map(len, split)}) == 1 else ()):
        if len(set(place)) > 1:
            word = split[0][k - 2].lower()
            spelled = (name for name in POSITIONS if word in spellings(name))
            counted = next(spelled, _ALSO_COUNTS.get(word, ""))
            is_dash = (
                all(p[:1] == "-" for p in place) and {*map(as_key, place)} not in columns.values()
            )
            values = {as_key(piece[is_dash:]) for piece in place}
            alike = [name for name, cells in columns.items() if cells == values]
            alike = [name for name in alike if name in (word, counted)] or alike
            meanings.append(alike[0] if len(alike) == 1 else counted)
            pieces[k] = "-{}" if is_dash else "{}"
    return "".join(pieces), meanings


def as_pattern(outline: str, fields: Sequence[str]) -> str | None:
    """The outline from `differences` with these fields, and * for each empty one, if that works."""
    filling = (f"{{{field}}}" if field else "*" for field in fields)
    pattern = re.sub(r"\{\}", lambda _: next(filling, "*"), outline)
    return None if _MALFORMED.search(pattern) else pattern
