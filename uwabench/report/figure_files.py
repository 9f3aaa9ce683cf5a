"""Writing a figure to the file that the user named."""

from pathlib import Path
from typing import TYPE_CHECKING

from uwadata.output import OutputKind
from uwadata.provenance import digest

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _mark(path: Path) -> str:
    """It holds the file's name, as a document that embeds the figure takes on its mark too."""
    return f"uwabench {digest(path.name)}"


FIGURE_FILE = OutputKind(
    "a figure", lambda path: _mark(path).encode() in path.read_bytes(), (".png", ".pdf", ".svg")
)


def save_figure(figure: "Figure", path: Path) -> None:
    with FIGURE_FILE.writing(path) as scratch:
        marked = {"Creator": _mark(path)}
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=130, metadata=marked)
