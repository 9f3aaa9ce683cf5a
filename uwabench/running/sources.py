"""The files that a user's model is made of, found by reading its imports. None of them is run."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

TEXT_SUFFIXES = (".py", ".json", ".toml", ".csv", ".txt", ".md")


def file_hash(path: Path) -> str:
    """Of text whatever its line endings, which Git may change."""
    content = path.read_bytes()
    if path.suffix in TEXT_SUFFIXES:
        content = content.replace(b"\r\n", b"\n")
    return hashlib.sha256(content).hexdigest()


def source_hashes(main: Path) -> dict[str, str]:
    """Of `main` and of all that it imports from its own folder, by their paths in that folder."""
    return {file.relative_to(main.parent).as_posix(): file_hash(file) for file in _walk(main)[0]}


def imported_libraries(main: Path) -> dict[str, str | None]:
    """The version of each package that the source imports, or None if no package has the name."""
    providers = metadata.packages_distributions()
    versions: dict[str, str | None] = {}
    for name in sorted(
        _walk(main)[1] - sys.stdlib_module_names - {"uwabench", "uwasim", "uwadata"}
    ):
        for package in providers.get(name, [name]):
            versions[package] = metadata.version(package) if name in providers else None
    return versions


def _walk(main: Path) -> tuple[list[Path], set[str]]:
    """The files, and the top-level modules that come from elsewhere."""
    folder, files, others = main.parent, [main], set()
    for file in files:  # which grows meanwhile
        for module in _imports(file, file.relative_to(folder).parts[:-1]):
            places = [folder.joinpath(*module[: n + 1]) for n in range(len(module))]
            forms = (each for p in places for each in (p / "__init__.py", p.with_suffix(".py")))
            found = [each for each in forms if each.is_file()]
            files += [each for each in found if each not in files]
            if not found and not places[0].is_dir():
                others.add(module[0])
    return sorted(files), others


def _imports(file: Path, package: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Even those inside functions. In `from module import name`, the name may be a module too."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # loading the model will say where
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) + 1 - node.level] if node.level else ()
            module = (*above, *filter(None, (node.module or "").split(".")))
            yield from ((*module, alias.name) for alias in node.names)
