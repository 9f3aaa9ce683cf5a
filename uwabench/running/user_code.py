"""A user's model, as a file or an object, packed so that a new process can make it."""

import hashlib
import os
import pickle
import re
import secrets
import sys
import sysconfig
import time
import traceback
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from uwabench.models.registry import build_predictor
from uwabench.running.calls import Call, is_file
from uwabench.running.sources import source_hashes
from uwadata.errors import UserError, unknown_name
from uwadata.provenance import digest

_OUR_PACKAGES = ("uwabench", "uwasim", "uwadata")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_loading: set[Path] = set()


class PickleError(UserError):
    """An object was pickled, but a new process cannot make it again."""


@dataclass(frozen=True, kw_only=True)
class UserCode:
    """Called with a seed, it makes a predictor, in the folder and on the path that the user had."""

    folder: str = field(default_factory=os.getcwd)
    search_path: tuple[str, ...] = field(default_factory=lambda: tuple(sys.path))
    argv: tuple[str, ...] = field(default_factory=lambda: tuple(sys.argv))

    def __call__(self, seed: int) -> Any:
        if Path(self.folder).is_dir():  # a cluster's worker may have no such place
            os.chdir(self.folder)
        sys.path += [entry for entry in self.search_path if entry not in sys.path]
        sys.argv[:] = self.argv
        return build_predictor(self.load(), seed, **self.arguments)

    @property
    def arguments(self) -> dict[str, object]:
        return {}

    def describe(self, predictor: object) -> str:
        """The first line of the docstring of the user's function, or else of their class."""
        for maker in (self.load(), type(predictor)):
            module = sys.modules.get(getattr(maker, "__module__", ""))
            is_library = _LIBRARY_FOLDERS & set(Path(getattr(module, "__file__", None) or "").parts)
            if isinstance(maker, type | FunctionType) and maker.__doc__ and not is_library:
                return maker.__doc__.strip().partition("\n")[0].strip()
        return ""

    def load(self) -> object:
        raise NotImplementedError


@dataclass(frozen=True)
class UserFile(UserCode):
    """A name in a Python file. It carries the file's text, so every fit runs what was read."""

    path: Path
    call: Call
    text: bytes
    hashes: dict[str, str]  # of the file and of the neighbours that it imports
    read_at: float = field(default_factory=time.time)

    @classmethod
    def read(cls, file: str, call: Call) -> "UserFile":
        if not is_file(file):
            raise UserError(f"There is no file {file} to load the model {call.name} from.")
        path = Path(file).expanduser().resolve()
        if path in _loading:
            raise UserError(
                f"{file} runs the benchmark on itself each time that it is loaded. Put that call "
                "under 'if __name__ == \"__main__\":'."
            )
        return cls(path, call, path.read_bytes(), source_hashes(path))

    @property
    def arguments(self) -> dict[str, object]:
        return self.call.arguments

    @property
    def fingerprint(self) -> str:
        neighbours = sorted(each for each in self.hashes.items() if each[0] != self.path.name)
        return digest(str(self.call), self.text.hex(), *neighbours)[:16]

    def load(self) -> object:
        names = vars(_run(self.path, self.text))
        if self.call.name not in names:
            offered = [
                name
                for name, value in names.items()
                if hasattr(value, "fit") or getattr(value, "__module__", "") == names["__name__"]
            ]
            raise unknown_name(f"model in {self.path.name}", self.call.name, offered)
        return names[self.call.name]


@dataclass(frozen=True)
class UserObject(UserCode):
    """A class, a factory or a predictor, as it was when the run began.

    The user's modules go with it, since their files may differ from what is in memory. `source` is
    the pickle, or the object itself where there can be none.
    """

    source: object

    @classmethod
    def of(cls, source: object) -> "UserObject":
        own = [module for name, module in [*sys.modules.items()] if _is_users(name, module)]
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cls(cloudpickle.dumps(source))
        except Exception:  # pickling raises whatever the object's own code does
            return cls(source)
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)

    @property
    def is_pickled(self) -> bool:
        return isinstance(self.source, bytes)

    @property
    def fingerprint(self) -> str:
        """A hash of the pickle, less the random number that cloudpickle gives each class."""
        if not isinstance(self.source, bytes):
            return secrets.token_hex(8)
        return hashlib.sha256(re.sub(rb"\x8c [0-9a-f]{32}", b"", self.source)).hexdigest()[:16]

    def load(self) -> object:
        if not isinstance(self.source, bytes):
            return self.source
        try:
            return pickle.loads(self.source)
        except Exception as error:  # as when it names a function that only the script has
            raise PickleError(str(error)) from error


@cache
def _run(path: Path, text: bytes) -> ModuleType:
    """Run the file as a module that can import its neighbours, as a script can."""
    sys.path.insert(0, str(path.parent))
    module = sys.modules["uwabench_model"] = ModuleType("uwabench_model")
    module.__file__ = str(path)
    _loading.add(path)
    try:
        exec(compile(text, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        where = f", line {frames[-1].lineno}" if frames else ""
        raise UserError(f"{path}{where} failed to load: {type(error).__name__}: {error}") from error
    _loading.remove(path)
    return module


def _is_users(name: str, module: object) -> bool:
    """Whether a module is the user's own, rather than Python's, a library's or ours."""
    if type(module) is not ModuleType or module.__name__ != name:
        return False
    path = Path(str(vars(module).get("__file__")))
    if name.partition(".")[0] in _OUR_PACKAGES or path.suffix != ".py":
        return False
    if _LIBRARY_FOLDERS & set(path.parts) or path.is_relative_to(_STANDARD_LIBRARY):
        return False
    depth = name.count(".") + (path.name == "__init__.py")
    return not any(path in _installed_in(folder) for folder in path.parents[depth : depth + 1])


@cache
def _installed_in(folder: Path) -> set[Path]:
    """The files that `pip install --target` has put in a folder, perhaps beside the user's own."""
    records = (record.read_text("utf-8") for record in folder.glob("*.dist-info/RECORD"))
    return {folder / line.partition(",")[0] for text in records for line in text.splitlines()}
