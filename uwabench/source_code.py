"""A hash of our own code, so that nothing that was kept outlives a change to what computed it."""

import hashlib
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_PACKAGES = ("uwabench", "uwasim")  # uwadata holds values, and computes none
# Parsing the files would add a tenth of a second to every command that ranks.
_IMPORT = re.compile(r"from (uwa[\w.]+) import (\([^)]*|.*)")


@cache
def code_digest(module: str) -> str:
    """A hash of a module and of all of ours that it imports, however deeply. None is imported."""
    files: dict[str, Path] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in files and (file := _file_of(name)):
            files[name] = file
            waiting += _imports(file)
    hashes = "".join(_hash(files[name]) for name in sorted(files))
    return hashlib.sha256(hashes.encode()).hexdigest()[:16]


@cache
def _file_of(module: str) -> Path | None:
    package, *below = module.split(".")
    if package not in _PACKAGES or not (spec := find_spec(package)):
        return None
    place = Path(str(spec.origin)).parent.joinpath(*below)
    return next(filter(Path.is_file, (place.with_suffix(".py"), place / "__init__.py")), None)


@cache
def _imports(file: Path) -> list[str]:
    """Ours are all written as `from module import name`, where the name may be a module too."""
    return [
        f"{module}{end}"
        for module, names in _IMPORT.findall(file.read_text("utf-8"))
        for end in ("", *(f".{name}" for name in re.findall(r"\w+", names)))
    ]


@cache
def _hash(file: Path) -> str:
    """Of the text, whatever its line endings, and of any weights that lie beside it."""
    weights = [each.read_bytes() for each in file.parent.glob(f"{file.stem}.npz")]
    return hashlib.sha256(b"".join([file.read_text("utf-8").encode(), *weights])).hexdigest()
