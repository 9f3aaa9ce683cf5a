"""Where uwabench writes, and how: so that neither a failure nor a slip of a name loses anything."""

import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs

from uwadata.errors import UserError

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
SCRATCH_FOLDER = re.compile(r"\.uwabench-\w{8}\.partial")
_ABANDONED_S = 600.0  # without a write, after which a scratch file has no writer


def as_paths(given: Paths) -> list[Path]:
    return [*map(Path, [given] if isinstance(given, str | os.PathLike) else given)]


@dataclass(frozen=True)
class OutputKind:
    """A kind of file that uwabench writes. It replaces only an earlier one of its own."""

    name: str
    wrote: Callable[[Path], bool]  # it may raise on a file of another kind
    suffixes: tuple[str, ...] = ()  # if the name must end in one

    def check(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        """Refuse, before any work, a name that cannot be written or under which a file is lost."""
        path = Path(path)
        if _holds_a_file(path):
            if any(Path(source).exists() and path.samefile(source) for source in inputs):
                raise UserError(f"The output {path} is also an input. Choose another name.")
            if path.stat().st_size and not self._recognises(path):
                raise UserError(
                    f"{path} exists, and is not {self.name} as uwabench writes one, so it would "
                    "be lost. Choose another name, or delete the file first."
                )
        if self.suffixes and path.suffix.lower() not in self.suffixes:
            raise UserError(f"The output {path} must end in one of: {', '.join(self.suffixes)}.")

    @contextmanager
    def writing(self, path: PathLike) -> Iterator[Path]:
        """As `whole_file`, after the check."""
        self.check(path)
        with whole_file(path) as scratch:
            yield scratch

    def _recognises(self, path: Path) -> bool:
        try:
            return self.wrote(path)
        except (ValueError, LookupError, OSError):
            return False


def _holds_a_file(path: Path) -> bool:
    if path.exists() and not path.is_file():
        raise UserError(f"The output {path} is a folder or a device. Name a file.")
    return path.exists()


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch name to write to, which becomes `path` only if the block succeeds."""
    _holds_a_file(Path(path))
    path = Path(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path.parent, re.escape(f".{path.name}.") + r"[0-9a-f]{8}\.partial")
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(scratch)):
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def _remove_abandoned(folder: Path, pattern: str) -> None:
    """A writer that was killed outright leaves its scratch, which is hidden and large."""
    for scratch in _scratch_in(folder):
        with suppress(OSError):
            is_idle = time.time() - scratch.stat().st_mtime > _ABANDONED_S
            if is_idle and re.fullmatch(pattern, scratch.name):
                (shutil.rmtree if scratch.is_dir() else os.unlink)(scratch)


@cache
def _scratch_in(folder: Path) -> list[Path]:
    """Listed once, as a run writes thousands of files into its cache."""
    return list(folder.glob(".*.partial"))


@contextmanager
def whole_files(folder: Path, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder, whose files go into `folder` all together or not at all.

    The files named in `outdated` leave first, so that old and new are never seen side by side.
    Files may lie one folder down, where they join whatever that folder holds.
    """
    folder.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(folder.resolve(), SCRATCH_FOLDER.pattern)
    with tempfile.TemporaryDirectory(".partial", ".uwabench-", folder) as name, ExitStack() as undo:
        new = Path(name, "new")
        new.mkdir()
        yield new
        present = (folder / old for old in outdated if (folder / old).exists())
        moves = [(old, Path(name, str(number))) for number, old in enumerate(present)]
        files = (file for file in sorted(new.rglob("*")) if file.is_file())
        for source, target in (*moves, *((file, folder / file.relative_to(new)) for file in files)):
            if not target.parent.exists():
                target.parent.mkdir()
                undo.callback(target.parent.rmdir)
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()


def cache_folder() -> Path:
    """For what can be computed or downloaded again. `UWABENCH_CACHE` moves it."""
    return Path(os.environ.get("UWABENCH_CACHE") or platformdirs.user_cache_dir("uwabench"))


def data_folder() -> Path:
    """For what cannot: the trials that the user supplied. `UWABENCH_DATA` moves it."""
    return Path(os.environ.get("UWABENCH_DATA") or platformdirs.user_data_dir("uwabench"))
