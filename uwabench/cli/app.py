"""The `uwabench` command."""

import _thread
import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Annotated

import typer

from uwabench.cli import (
    benchmark,
    coverage,
    data,
    decoding,
    importing,
    models,
    publishing,
    recordings,
)
from uwadata.errors import UserError

_INTERRUPTED = 128 + signal.SIGINT
JOBS: dict[str, dict[str, Callable[..., None]]] = {
    "Look around": {
        "list": data.list_names,
        "info": data.info,
        "leaderboard": benchmark.leaderboard,
    },
    "Rank your model": {
        "run": benchmark.run,
        "compare": publishing.compare,
        "export": benchmark.export,
        "score": benchmark.score,
    },
    "Join the leaderboard": {"submit": publishing.submit, "verify": publishing.verify},
    "Simulate your waters": {
        "rays": data.rays,
        "simulate": data.simulate,
        "map": coverage.map_scenario,
    },
    "Run your own trial": {
        "waveform": decoding.waveform,
        "decode": decoding.decode,
        "sound": recordings.sound,
    },
    "Use data that were recorded before": {
        "import": importing.import_command,
        "fetch": recordings.fetch,
        "replay": recordings.replay,
    },
    "Predict a link's BER, and choose a mode": {"predict": models.predict, "train": models.train},
}

app = typer.Typer(
    help="Rank predictors of an underwater acoustic link's bit error rate (BER).",
    epilog="Start with 'uwabench leaderboard'. 'uwabench COMMAND --help' explains each command.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for job, commands in JOBS.items():
    for name, command in commands.items():
        app.command(name, rich_help_panel=job)(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("uwabench", version("uwabench"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _keep_interrupts(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in one of h5py's many finalisers, so send it again."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)


def main() -> None:
    """Run a command. A user's mistake is one message and a non-zero exit code."""
    # As Ctrl-C does, a polite kill unwinds the stack, which removes half-written files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = _keep_interrupts
    # Imports make few cycles, and searching them for some takes a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
    except SystemExit as stop:
        # If JAX is still compiling on another thread, Python's own shutdown ends in a crash.
        if stop.code == _INTERRUPTED and "jax" in sys.modules:
            os._exit(_INTERRUPTED)
        raise
