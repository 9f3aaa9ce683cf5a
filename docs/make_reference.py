"""Write docs/reference.md from the docstrings of the public names: python docs/make_reference.py"""

import inspect
import re
import textwrap
from pathlib import Path
from pkgutil import resolve_name

import uwabench
import uwadata
import uwasim

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """\
# Reference of the Python names

This page lists every public name, with its parameters and an example. It is generated from the
docstrings, so `help(uwabench.run)` shows the same text. The examples assume these imports:

```python
import numpy as np
import uwabench
import uwadata
import uwasim
```

A path may be a string or a `pathlib.Path`. Bad input raises `uwabench.UserError`.
"""
TOPICS = {
    "Ranking models": "run leaderboard compare check_predictor export score submit verify",
    "Writing a model": "Inputs Policy History Episodes",
    "Training and predicting": "train load_model predict for_modem",
    "Built-in models and features": "Cnn Hybrid Pretrained QFunction Eesm Boosted CirFeatures "
    "WaveformFeatures CnnFeatures cir_features arrivals",
    "Datasets": "Dataset Provenance load_data load save concatenate summarise plot_summary",
    "Measured data": "import_files ImportOptions supply_trial load_trial fetch waveform decode "
    "sound Probe replay",
    "Simulating a link": "simulate simulate_to_file site_names load_recipe Modem diagnose "
    "map_coverage plot_coverage",
    "Eigenrays": "load_rays plot_rays find_eigenrays Environment Profile Bathymetry Bottom "
    "HalfSpace Eigenrays read_profile",
    "Bellhop and arlpy": "read_env write_env read_arrivals read_arlpy arlpy_arrivals "
    "register_arlpy",
    "Errors": "UserError",
}
# Users meet these classes as results, and never import them.
RETURNED = [
    "uwabench.report.board:Leaderboard",
    "uwabench.report.comparison:Comparison",
    "uwabench.prediction.trained:TrainedModel",
    "uwadata.importing:Imported",
    "uwasim.scenario.recipe:Recipe",
    "uwasim.campaigns.diagnosis.diagnose:Diagnosis",
    "uwasim.campaigns.coverage.coverage:Coverage",
    "uwabench.api.rays:RayChannel",
]
_SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)


def public_names():
    """Each public object under its name in the first package that has it."""
    found = {}
    for package in (uwabench, uwasim, uwadata):
        for name in dir(package):
            value = getattr(package, name, None)
            if callable(value) and not any(value is each for each in found.values()):
                found[f"{package.__name__}.{name}"] = value
    return found


def topics():
    """The objects of each topic, by the names that head their entries."""
    public = public_names()
    listed = {
        topic: {
            full: value
            for name in names.split()
            for full, value in public.items()
            if full.endswith(f".{name}")
        }
        for topic, names in TOPICS.items()
    }
    returned = {each.__name__: each for each in map(resolve_name, RETURNED)}
    return listed | {"Objects that the functions return": returned}


def sections(value):
    """The parts of a docstring by their titles. The opening text has the title ''."""
    parts = ["", *_SECTION.split(inspect.cleandoc(value.__doc__ or ""))]
    return {title: text.strip() for title, text in zip(parts[::2], parts[1::2], strict=True)}


def entries(text):
    """The names in a section such as Parameters, each with the text that is indented below it."""
    found = re.findall(r"^(\S.*)\n((?: +.*\n)+)", f"{text}\n", re.MULTILINE)
    return {name: " ".join(lines.split()) for name, lines in found}


def parameters(value):
    if inspect.isclass(value) and issubclass(value, Exception):
        return []
    taken = inspect.signature(value).parameters.values()
    return [each for each in taken if each.name not in ("self", "cls")]


def methods(value):
    """Those that are documented for users, which is to say with a section."""
    members = inspect.getmembers(value, inspect.isroutine) if inspect.isclass(value) else []
    return {
        name: method
        for name, method in members
        if not name.startswith("_")
        and getattr(method, "__module__", "").startswith("uwa")
        and len(sections(method)) > 1
    }


def _call(name, value):
    plain = [each.replace(annotation=each.empty) for each in parameters(value)]
    text = f"{name}{inspect.Signature(plain)}".replace("<factory>", "...")
    return textwrap.fill(text, 96, subsequent_indent="    ", break_on_hyphens=False)


def _section(title, text):
    if title == "Examples":
        return f"```pycon\n{re.sub(r' *# doctest:.*', '', text)}\n```"
    if not title:
        return text
    if not (named := entries(text)):
        return f"**{title}.** {text}"
    rows = [
        (", ".join(f"`{each}`" for each in names.split(", ")), about.replace("|", r"\|"))
        for names, about in named.items()
    ]
    return "\n".join([f"| {title} | |", "|---|---|", *(f"| {a} | {b} |" for a, b in rows)])


def _entry(name, value, heading):
    is_called = "." in name
    parts = [f"{heading} `{name}`", *[f"```text\n{_call(name, value)}\n```"] * is_called]
    return "\n\n".join([*parts, *(_section(*each) for each in sections(value).items())])


def page():
    def link(name):
        return f"[`{name.removeprefix('uwabench.')}`](#{name.replace('.', '').lower()})"

    listed = topics()
    contents = [f"| {topic} | {', '.join(map(link, names))} |" for topic, names in listed.items()]
    parts = [INTRODUCTION.strip(), "\n".join(["| Topic | Names |", "|---|---|", *contents])]
    shown = {}  # an inherited method is described under the first class that has it
    for topic, named in listed.items():
        parts.append(f"## {topic}")
        for name, value in named.items():
            parts.append(_entry(name, value, "###"))
            inherited = []
            for method_name, method in methods(value).items():
                full = f"{value.__name__}.{method_name}"
                if (first := shown.setdefault(method.__qualname__, full)) == full:
                    parts.append(_entry(full, method, "####"))
                else:
                    inherited.append(link(first))
            if inherited:
                parts.append(f"It also has these methods: {', '.join(inherited)}.")
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
