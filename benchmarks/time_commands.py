"""Time every command and its Python function, on a small input and on ten times the usual.

Run `python benchmarks/time_commands.py [COMMAND ...]`. It prints a Markdown table. Each case is a
fresh process with an empty cache. A function's time leaves out importing it, and memory is the peak
of the largest process.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = {"small": 1, "large": 108}  # in 20 packets or 800 rows; a site has 10.8 of those
TASK = "future/pairs"
WRITER = Path(__file__).resolve().with_name("command_inputs.py")
# The command's arguments, the Python function, and its arguments.
CASES = {
    "--help": ("--help", None, None),
    "list": ("list", None, None),
    "rays": (
        "rays shelf-sim --set geometry.range_m={range}",
        "load_rays",
        "'shelf-sim', {{'geometry.range_m': {range}}}",
    ),
    "rays, sloping": (
        "rays slope-sim --set geometry.range_m={slope}",
        "load_rays",
        "'slope-sim', {{'geometry.range_m': {slope}}}",
    ),
    "simulate": (
        "simulate space08-sim --packets {packets} -o out.h5",
        "simulate_to_file",
        "'space08-sim', 'out.h5', packets={packets}",
    ),
    "info": ("info pairs.h5", "summarise", "uwabench.load('pairs.h5'), 'pairs'"),
    "map": (
        "map shelf-sim --grid {ranges}x20 -o map.csv",
        "map_coverage",
        "'shelf-sim', grid=({ranges}, 20)",
    ),
    "import": ("import pairs.mat -o imported.h5", "import_files", "'pairs.mat'"),
    "replay": ("replay channel.mat -o replayed.h5", "replay", "'channel.mat'"),
    "sound": (
        "sound sea.wav --chirp 10000 14000 0.1 -o sounded.h5",
        "sound",
        "'sea.wav', uwabench.Probe.chirp(10e3, 14e3, 0.1)",
    ),
    "waveform": (
        "waveform space08-sim --rate 96000 --packets {played} -o out.wav",
        "waveform",
        "'space08-sim', 'out.wav', rate_hz=96_000, packets={played}",
    ),
    "decode": (
        "decode trial.wav --modem space08-sim -o decoded.h5",
        "decode",
        "'trial.wav', 'space08-sim'",
    ),
    "train": ("train pairs.h5 --model hybrid -o out.model", "train", "'pairs.h5', 'hybrid'"),
    "predict": ("predict pairs.h5 -o out.csv", "predict", "'pairs.h5'"),
    "run": (
        f"run {TASK} --data pairs.h5 --model cnn --model hybrid",
        "run",
        f"'{TASK}', data='pairs.h5', models=['cnn', 'hybrid']",
    ),
    "leaderboard": (
        "leaderboard {runs} --out board",
        "leaderboard",
        "*'{runs}'.split(), out='board'",
    ),
    "compare": (
        "compare whole-run Mine cnn",
        "compare",
        "'whole-run', 'Mine', 'cnn'",
    ),
    "submit": (
        "submit whole-run Mine -o submitted --author Me",
        "submit",
        "'whole-run', 'Mine', 'submitted-too', author='Me'",
    ),
    "verify": (
        "verify entry --yes --tasks {verified}",
        "verify",
        "'entry', yes=True, tasks={verified}",
    ),
    "export": (
        f"export {TASK} --data pairs.h5 --out by-command",
        "export",
        f"'{TASK}', 'by-function', data='pairs.h5'",
    ),
    "score": (
        f"score {TASK} answers.csv --data pairs.h5",
        "score",
        f"'{TASK}', 'answers.csv', data='pairs.h5'",
    ),
}


def measure(arguments):
    """Wall time, peak memory in MB, and what the process printed."""
    with tempfile.TemporaryDirectory() as cache, Path("printed").open("w") as printed:
        start = time.perf_counter()
        environment = os.environ | {"UWABENCH_CACHE": cache}
        process = subprocess.Popen(arguments, stdout=printed, stderr=printed, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
    assert status == 0, Path("printed").read_text()
    return wall_s, usage.ru_maxrss / 1024, Path("printed").read_text()


def time_case(command, function, arguments, size):
    sized = {"packets": 20 * size, "played": 8 * size, "range": 1500 if size == 1 else 15_000}
    sized["ranges"] = 3 if size == 1 else 30
    sized["slope"] = 140 if size == 1 else 1400
    sized["verified"] = 3 if size == 1 else 30
    sized["runs"] = "one-run" if size == 1 else ""  # none is the shipped results
    program = Path(sys.executable).with_name("uwabench")
    wall_s, peak_mb, _ = measure([program, *command.format(**sized).split()])
    if function is None:
        return f"{wall_s:.2f} | | {peak_mb:,.0f}"
    call = f"f({arguments.format(**sized)})"
    timed = f"f = uwabench.{function}; t = time.time(); {call}; print('\\n', time.time() - t)"
    function_s = float(
        measure([sys.executable, "-c", f"import time, uwabench; {timed}"])[2].split()[-1]
    )
    return f"{wall_s:.1f} | {function_s:.2f} | {peak_mb:,.0f}"


def main(names):
    cells = {name: [] for name in names}
    for size in SIZES.values():
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            # In a process of its own, as a child's peak memory starts from its parent's.
            subprocess.run([sys.executable, WRITER, str(size)], check=True)
            for name in names:
                cells[name].append(time_case(*CASES[name], size))
            os.chdir(Path(folder).parent)
    for name, row in cells.items():
        print(f"| `{name}` | {' | '.join(row)} |")


if __name__ == "__main__":
    main(sys.argv[1:] or list(CASES))
