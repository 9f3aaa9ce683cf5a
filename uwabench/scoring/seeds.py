"""One entry from the results of several seeds. Its score is the mean of their scores."""

from collections.abc import Sequence

import numpy as np

from uwabench.scoring.records import MEANS, Result, SuiteRecord, TaskRecord
from uwadata.arrays import Floats

_POWERS_OF_PREDICTION = {"p": 1, "py": 1, "pp": 2}


def pooled(task: TaskRecord, results: Sequence[Result]) -> Result:
    """The results of one model as one. A seed counts once, and its first result stands."""
    parts: list[Result] = []
    offered = [part for result in results for part in result.repeats or [result]]
    for part in sorted(offered, key=lambda each: -len(each.seeds)):
        if not any(set(part.seeds) & set(kept.seeds) for kept in parts):
            parts.append(part)
    parts.sort(key=lambda part: part.seeds)
    if len(parts) == 1 or not parts[0].seeds:
        return parts[0]

    def mean(values: Sequence[Floats]) -> Floats:
        weights = [len(part.seeds) for part in parts]
        return np.asarray(np.average(values, axis=0, weights=weights), values[0].dtype)

    sums = [_standardised(task, part) for part in parts]
    shared = [name for name in sums[0] if all(name in each for each in sums)]
    ranked = [name for name in shared if name in ("absolute", MEANS[task.spec.metric.name])]
    by_seed = {name: np.concatenate([by_unit(task, p, name) for p in parts]) for name in ranked}
    by_seed["pearson"] = np.concatenate([correlations(task, part) for part in parts])
    fit_s, predict_s = mean([np.array([p.fit_s, p.predict_s_a_row], float) for p in parts])
    return parts[0].model_copy(
        update={
            "seeds": [seed for part in parts for seed in part.seeds],
            "fit_s": float(fit_s),
            "predict_s_a_row": float(predict_s),
            "size": max((part.size for part in parts if part.size is not None), default=None),
            "fold_mae": mean([part.fold_mae for part in parts]),
            "fold_pearson": mean([part.fold_pearson for part in parts]),
            "sums": {name: mean([each[name] for each in sums]) for name in shared},
            "by_seed": by_seed,
            "repeats": parts,
        }
    )


def by_unit(task: TaskRecord, result: Result, name: str) -> Floats:
    """The totals of one of a result's sums, as seeds by units."""
    if name in result.by_seed:
        return result.by_seed[name]
    unit = np.unique(task.unit, return_inverse=True)[1]
    return np.bincount(unit, result.sums[name]).astype(np.float32)[None]


def correlations(task: TaskRecord, result: Result) -> Floats:
    """Pearson's r for each seed."""
    if "pearson" in result.by_seed:
        return result.by_seed["pearson"]
    py, pp, yy = (np.sum((task.sums | result.sums)[n], dtype=float) for n in ("py", "pp", "yy"))
    return np.array([py / (np.sqrt(pp * yy) or 1)], np.float32)


def seed_notes(suite: SuiteRecord) -> list[str]:
    """What the intervals say of training, where a reader could mistake it."""
    entries: dict[str, list[Result]] = {}
    for task in suite.tasks:
        for model, result in task.results.items():
            if result.seeds and not result.deterministic:
                entries.setdefault(model, []).append(result)
    single = [model for model, results in entries.items() if any(r.n_seeds == 1 for r in results)]
    unmoved = [model for model, results in entries.items() if all(map(_ignores_seed, results))]
    notes = {
        "A score with several seeds is their mean, and its interval includes the variation of "
        "training.": len(single) < len(entries),
        f"One seed only: {', '.join(single)}. Intervals and ties hold for that one "
        "training, and another may differ by more. Use --seeds 3 to compare methods.": single,
        f"Every seed gave the same answers: {', '.join(unmoved)}. Give a model whose "
        "training is random as a class that takes 'seed', and not as a ready object.": unmoved,
    }
    return [note for note, applies in notes.items() if applies]


def _ignores_seed(result: Result) -> bool:
    totals = result.by_seed.get("goodput", result.by_seed.get("absolute"))
    is_users = result.own or result.origin == "submitted"
    return is_users and totals is not None and not np.ptp(totals, axis=0).any()


def _standardised(task: TaskRecord, result: Result) -> dict[str, Floats]:
    """With predictions of unit variance, the mean of the sums gives the mean of Pearson's r."""
    spread = float(np.sqrt(result.sums["pp"].sum(dtype=float) / task.sums["rows"].sum())) or 1.0
    return {
        name: (sums.astype(float) / spread ** _POWERS_OF_PREDICTION.get(name, 0)).astype(np.float32)
        for name, sums in result.sums.items()
    }
