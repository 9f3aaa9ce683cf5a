"""The columns of a ranking: their headings, what they mean and how their numbers are written."""

from collections.abc import Callable
from typing import Any, NamedTuple

from uwabench.report.sheet import Column
from uwabench.report.standings import rank_text
from uwabench.report.text import limits, number_text
from uwabench.scoring.tables import Row


class Score(NamedTuple):
    """It is shown where some row's `text` is not blank."""

    column: Column
    text: Callable[[Row], str]


def _number(name: str, form: str, heading: str, meaning: str, is_detail: bool = False) -> Score:
    column = Column(heading, meaning, is_detail=is_detail)
    return Score(column, lambda row: number_text(getattr(row, name), form))


def _detail(name: str, form: str, heading: str, meaning: str) -> Score:
    return _number(name, form, heading, meaning, is_detail=True)


def _interval(name: str, form: str, heading: str = "95% interval", **options: Any) -> Score:
    low, high = f"{name}_low", f"{name}_high"
    column = Column(heading, **options)
    return Score(column, lambda row: limits(getattr(row, low), getattr(row, high), form))


RANK = Score(
    Column(
        "Rank",
        "A model shares the rank above, marked =, unless a model there is significantly better. "
        "So two models of different rank need not differ significantly from each other.",
    ),
    rank_text,
)
SIZE = _number("size", ",.0f", "Size", "How many numbers the fitted model holds.")
SEEDS = _number("seeds", ".0f", "Seeds", "How many trainings the score is a mean of.")
_FIT = _detail("fit_s", ".2f", "Fit (s)", "The time that one fit took.")
_INTERVAL = (
    "How uncertain the score is. Ranks compare models on the same packets, which is more exact, "
    "so intervals can overlap without a tie."
)

# By the headline's column, which comes first.
SCORES = {
    "mae": [
        _number(
            "mae",
            "#.3g",
            "MAE",
            "Mean absolute error: the mean gap between the predicted and the true BER. "
            "Lower is better.",
        ),
        _interval("mae", "#.3g", meaning=_INTERVAL),
        _number("pearson", "z.2f", "Pearson r", "The correlation of predicted and true BER."),
        _interval("pearson", "z.2f", "Interval of r", is_detail=True),
        _number("skill", "z.2f", "Skill", "1 is perfect, and 0 is no better than the median BER."),
        SIZE,
        _detail("worst_site_mae", "#.3g", "Worst site", "The highest MAE at a site, or a shift."),
        _detail("log_error", ".2f", "Log error", "The mean error in powers of ten."),
        _detail("bias", "+z.4f", "Bias", "The mean of predicted minus true BER."),
        _detail("coverage", ".0%", "Covered", "The share of rows in the model's 90% intervals."),
        _detail("interval_score", "#.3g", "Interval score", "Their width plus 20 times any miss."),
        SEEDS,
        _FIT,
        _detail("predict_us", ".1f", "Predict (µs)", "The time to predict one row."),
    ],
    "goodput": [
        _number("goodput", ".0f", "Goodput", "Bits delivered each second. Higher is better."),
        _interval("goodput", ".0f", "Interval of goodput", is_detail=True),
        _number("gain", "+z.1%", "Gain", "Goodput above that of eesm-olla, on the same episodes."),
        _interval("gain", "+z.1%", meaning="How uncertain the gain is."),
        _number("failed_share", ".0%", "Failed", "The share of frames that were lost."),
        _number("mae", ".4f", "MAE", "The mean gap between the predicted and the true BER."),
        SIZE,
        SEEDS,
        _FIT,
    ],
}
