"""Writing a file so that a failure loses nothing."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from uwadata.errors import UserError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work, an output that is not a plain file or is one of the inputs."""
    path = Path(path)
    if not path.exists():
        return
    if not path.is_file():
        raise UserError(f"The output {path} is a folder or a device. Name a file.")
    if any(Path(source).exists() and path.samefile(source) for source in inputs):
        raise UserError(f"The output {path} is also an input. Choose another name.")


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch name to write to, which becomes `path` only if the block succeeds."""
    check_output(path)
    path = Path(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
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


@contextmanager
def whole_files(folder: Path, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder, whose files go into `folder` all together or not at all.

    The files named in `outdated` leave first, so that old and new are never seen side by side.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".", folder) as name, ExitStack() as undo:
        new = Path(name, "new")
        new.mkdir()
        yield new
        moves = [(folder / old, Path(name, old)) for old in outdated if (folder / old).exists()]
        for source, target in (*moves, *((file, folder / file.name) for file in new.iterdir())):
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()
