"""Plain words for the names that a newcomer meets: suites, tasks, data and conditions."""

from typing import NamedTuple

from uwabench.scoring.records import DataRecord, SuiteRecord
from uwabench.tasks.families import FAMILIES
from uwadata.sources import aquaapp
from uwadata.sources.trials import TRIALS
from uwasim.scenario.sites import site_description, site_names

# These hold whichever data a suite was run on. The page gives the suites in this order.
SUITE_QUESTIONS = {
    "core": "How well does a model predict the BER, at sites that it knows and at new ones?",
    "measured": "How well does a model do on recordings, when trained on them or on simulation?",
    "stress": "Where does a model break when one condition moves away from its training?",
    "receivers": "Does what a model learned of one receiver carry over to another?",
    "adaptation": "How much data gets through when a model chooses the mode of each frame?",
    "paper": "How do the models of Lucas and Wang (2022) do on that paper's own tasks?",
    "quick": "How does a model do at a first look, on less data?",
    "forecasts": "How well does a model predict the BER some seconds ahead?",
    "learning-curve": "How much training data does a model need?",
    "augment": "Does simulation help when there are few data to train on?",
}
KINDS = {
    "simulated": "Made by a simulator. No sound went through water.",
    "replayed": "Simulated transmissions, sent through a channel that was measured.",
    "measured": "Recorded in real water.",
}
# Where the line of `uwabench list` leans on the lines around it.
_FAMILIES = {
    "in-domain": "Train and test on different packets of one site.",
    "forecast": "Predict a later block's BER, from a CIR and the link's history.",
    "episode-forecast": "Predict a later frame's BER, on a link that lasts for minutes.",
    "receiver": "Train and test on one receiver's labels.",
    "receiver-few-shot": "Transfer between receivers, with a few of the new one's labels.",
    "from-simulation": "Train on simulation alone, and test on a whole dataset.",
    "stress": "Train at nominal conditions, and test with one of them changed.",
    "augment": "Train on a share of the data, on simulation, or on both.",
    "paper": "The paper's tasks, with its random folds or with runs of packets kept whole.",
}
_DATA = {
    **{(name, "measured"): site.description for name, site in (aquaapp.SITES | TRIALS).items()},
    ("phones-sim", "simulated"): "Links between phones, with the waveform and ranges of AquaApp",
}


class Quantity(NamedTuple):
    title: str
    label: str  # of an axis, with the unit


_QUANTITIES = {
    "ber": Quantity("Error rate", "Mean BER of a packet"),
    "snr_db": Quantity("Noise", "SNR (dB)"),
    "wind_m_s": Quantity("Wind", "Wind speed (m/s)"),
    "range_m": Quantity("Distance", "Range (m)"),
    "speed_m_s": Quantity("Motion", "Speed (m/s)"),
    "rate_bps": Quantity("Data rate", "Mean rate of the modes (bit/s)"),
    "noise_alpha": Quantity("Impulsive noise", "Stability index (2 is Gaussian)"),
    "transducer_tilt_db": Quantity("Transducer", "Tilt across the band (dB)"),
    "modem_bandwidth_hz": Quantity("Band", "Bandwidth (Hz)"),
    "cir_phase_deg": Quantity("Phase error", "Rotation of the CIR (degrees)"),
    "cir_gain_db": Quantity("Gain error", "Gain of the CIR (dB)"),
    "cir_delay_taps": Quantity("Timing error", "Shift of the CIR (taps)"),
}
_SAME_AS = {
    "noise_snr_db": "snr_db",
    "sea_wind_m_s": "wind_m_s",
    "geometry_range_m": "range_m",
    "motion_speed_m_s": "speed_m_s",
}
_UNITS = {"m_s": "m/s", "db": "dB", "hz": "Hz", "m": "m", "s": "s", "c": "°C", "deg": "degrees"}


def quantity(key: str) -> Quantity:
    """For a scenario's key or a condition. One that is not listed is spelled out."""
    name = key.replace(".", "_")
    if known := _QUANTITIES.get(_SAME_AS.get(name, name)):
        return known
    suffix = next((suffix for suffix in _UNITS if name.endswith(f"_{suffix}")), "")
    words = name.removeprefix("geometry_").removesuffix(suffix).replace("_", " ").strip()
    words = words[:1].upper() + words[1:]
    return Quantity(words, f"{words} ({_UNITS[suffix]})" if suffix else words)


def family_text(family: str) -> str:
    return _FAMILIES.get(family) or (FAMILIES[family].description if family in FAMILIES else "")


def data_text(data: DataRecord) -> str:
    """A user's file may bear a built-in name, so the kind must agree too."""
    if data.name in site_names() and data.kind == "simulated":
        return site_description(data.name)
    if data.name == "combined":
        return "The two datasets together"
    return _DATA.get((data.name, data.kind), "Data that were given for this run")


def reference_text(name: str, suite: SuiteRecord) -> str:
    if name == "last-ber":
        return "Repeats the last BER that was counted, in forecasts"
    if suite.metric.name == "goodput":
        return "Knows each frame's channel and noise in advance, so nothing can beat it"
    return "Knows the true channel, so its error is the noise of counting bits"
