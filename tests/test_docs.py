"""The manual's examples run, and its links and pictures lead somewhere.

Each page's blocks are taken in order, in one empty folder.

| A block                              | What happens                                          |
|--------------------------------------|-------------------------------------------------------|
| Whose first line is `# name.ext`     | It is saved under that name                           |
| `python`                             | It runs as written, in one namespace for the page     |
| `sh`                                 | Its `uwabench` commands run, made small by `shrunk`,  |
|                                      | and so does `python FILE` for a file that was saved   |
| Below `<!-- not run: REASON -->`     | Its syntax, options and built-in names are checked    |
| `text`                               | Nothing: it is a synopsis or printed output           |
"""

import re
import runpy
import shlex
import sys
import types
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
import soundfile
import typer
from markdown_it import MarkdownIt

import uwabench
from uwabench.cli.app import app
from uwabench.tasks import suites

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
FILE_NAME = re.compile(r"# ([\w-]+\.\w+)\n")
NOT_RUN = re.compile(r"\s*<!-- not run: .+ -->\s*")
TAKE_NAMES = ("tasks", "task", "model", "data", "scenario", "source", "modem")  # or files
OFFLINE = "needs the network, so put <!-- not run: REASON --> above its block"

# How a shell command is made small. An option takes the place of any that the page gave.
SMALL = {
    "run": "--packets 6 --seeds 1 --jobs 1",
    "export": "--packets 6",
    "score": "--packets 6",
    "simulate": "--packets 6 --jobs 1",
    "replay": "--packets 2 --jobs 1",
    "map": "--grid 2x2 --packets 2 --jobs 1",
    "waveform": "--packets 6",
    "train": "--model eesm --jobs 1",
    "predict": "--jobs 1",
}
CHEAP_MODELS = {"dummy": "dummy", "cnn": "knn-cir", "hybrid": "eesm"}


def shrunk(words, given, patch):
    """The command with few packets, one seed, one task of a suite, and no network to train."""
    command, extra = words[0], SMALL.get(words[0], "").split()
    if command == "run" or (command == "compare" and Path(words[1]).is_dir()):
        words = [CHEAP_MODELS.get(word.partition("(")[0], word) for word in words]
    if command == "run":
        every_task = suites.suite_specs
        if "paper" not in words:  # whose tables need all of its tasks
            patch.setattr(suites, "suite_specs", lambda *args: [one_of(every_task(*args))])
        if not given["model"]:
            extra += [f"--model={name}" for name in CHEAP_MODELS.values()]
    if command == "info" and given["data"].endswith((".toml", "-sim")) and "--row" not in words:
        extra += ["--set", "packets=2"]
    return [*words, *extra]


def one_of(tasks):
    """One with a single fold, if there is any."""
    return next((task for task in tasks if task.family in ("future", "transfer")), tasks[0])


def recordings(folder):
    sent, rate_hz = soundfile.read("tx.wav")
    noise = np.random.default_rng(0).normal(0, 0.05, len(sent))
    folder.mkdir()
    soundfile.write(folder / "take-1.wav", 0.4 * sent + 0.3 * np.roll(sent, 100) + noise, rate_hz)


def pairs(file):
    uwabench.save(uwabench.simulate("kwaug14-sim", packets=10, seed=1), file)


# The reader's own files, which are made when a command reads one that the page has not written.
STAND_INS = {"recordings/": recordings, "lake.h5": pairs}


def supply_stand_ins(words, given):
    for name in STAND_INS.keys() & words:
        if not Path(name).exists() and name != str(given.get("output")):
            STAND_INS[name](Path(name))


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def blocks(page):
    """Each block's language and text, and whether it is to run."""
    above = ["", *page.read_text("utf-8").split("\n")]
    fences = [token for token in tokens(page) if token.type == "fence"]
    return [(f.info, f.content, not NOT_RUN.fullmatch(above[f.map[0]])) for f in fences]


def commands(script):
    """The words of each command, which ends with its line or at a sign such as `>` or `&&`."""
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.shlex(line, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        parts = groupby(words, lambda word: set(word) <= set("<>|&;"))
        yield from (list(part) for is_sign, part in parts if not is_sign)


def parsed(words, cli):
    """The command's parameters as the real parser reads them, with its built-in names checked."""
    if "--help" in words or "--version" in words:
        return {}
    group = typer.main.get_command(app)
    command = group.get_command(group.make_context("uwabench", words[:1]), words[0])
    assert command, f"there is no command {words[0]}"
    given = command.make_context(words[0], words[1:]).params
    known = {*re.findall(r"^  ([\w-]+)", cli("list").out, re.MULTILINE), "oracle"}
    for key in () if words[0] in ("submit", "verify") else TAKE_NAMES:
        for value in filter(None, np.atleast_1d(given.get(key)).tolist()):
            name = re.split(r"/" if key.startswith("task") else r"\(", value)[0]
            assert name in known or re.search(r"[./]", name), f"{name} is not a built-in name"
    return given


def run_shell(script, is_run, cli):
    for program, *words in commands(script):
        if program == "uwabench":
            given = parsed(words, cli)
            if is_run:
                is_remote = given.get("cluster") or (words[0] == "fetch" and given.get("name"))
                assert not is_remote, f"uwabench {shlex.join(words)} {OFFLINE}"
                supply_stand_ins(words, given)
                with pytest.MonkeyPatch.context() as patch:
                    outcome = cli(*(shrunk(words, given, patch) if given else words))
                assert outcome.code == 0, f"uwabench {shlex.join(words)}\n{outcome.err}"
        elif is_run and program == "python" and len(words) == 1 and "/" not in words[0]:
            runpy.run_path(words[0], run_name="__main__")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


# The reference's examples are the docstrings', which have a test of their own.
WITH_EXAMPLES = [page for page in PAGES if page.name != "reference.md" and blocks(page)]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch, cli, common_cache):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # workers cost more to start than they save here
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: pytest.fail(f"An example {OFFLINE}"))
    notebook = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    for language, text, is_run in blocks(page):
        assert not re.search(r"from uwa\w+\.", text), "the manual promises top-level names only"
        code = compile(text, page.name, "exec") if language == "python" else None
        if named := FILE_NAME.match(text):
            has_comments = language in ("python", "toml")
            Path(named[1]).write_text(text if has_comments else text[named.end() :], "utf-8")
        elif code and is_run:
            exec(code, vars(notebook))
        elif language == "sh":
            run_shell(text, is_run, cli)
        elif language != "text":
            assert not re.search(r"^uwabench ", text, re.MULTILINE), f"mark as sh or text:\n{text}"


@pytest.mark.parametrize(
    "line",
    ["uwabench rnu", "uwabench run --sedes 3", "uwabench run kore", "uwabench run --model hibrid"],
)
def test_a_wrong_command_is_noticed_without_running_it(line, cli):
    with pytest.raises(Exception, match=r"rnu|sedes|kore|hibrid"):
        run_shell(line, False, cli)


def anchors(page):
    found = tokens(page)
    titles = [found[i + 1].content for i, each in enumerate(found) if each.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_pictures_lead_somewhere(page):
    spans = [span for token in tokens(page) for span in token.children or ()]
    for link in {span.attrs.get("href") or span.attrs.get("src") for span in spans} - {None}:
        if not re.match(r"\w+:", link):
            target, _, anchor = unquote(link).partition("#")
            path = page.parent / target if target else page
            assert path.exists(), link
            assert not anchor or anchor in anchors(path), link
