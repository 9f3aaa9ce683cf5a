"""Choosing the reader for a measured channel."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from uwadata.errors import UserError
from uwadata.formats.channels.matlab import open_mat
from uwadata.formats.channels.measured import MeasuredChannel
from uwadata.formats.channels.uwa_channels import uwa_channel
from uwadata.formats.channels.watermark import soundings_in, watermark_channel
from uwadata.formats.storage import check_size


def channels_at(path: Path) -> dict[float, tuple[Path, ...]]:
    """The files of each recording in a file or a Watermark folder, by its start in seconds."""
    return soundings_in(path) if path.is_dir() else {0.0: (path,)}


@contextmanager
def open_channel(paths: Sequence[Path]) -> Iterator[MeasuredChannel]:
    """Open a uwa-channels file, or the Watermark files of one sounding."""
    if len(paths) > 1:  # Watermark's files are loaded whole, and an array's are open together
        check_size(f"The files in {paths[0].parent}", sum(path.stat().st_size for path in paths))
    with ExitStack() as stack:
        files = [stack.enter_context(open_mat(path, "Watermark")) for path in paths]
        first = files[0]
        if "h_hat" in first and len(files) == 1:
            yield uwa_channel(replace(first, kind="uwa-channels"))
        elif "h" in first or len(files) > 1:
            yield watermark_channel(files)
        elif "beta" in first:
            raise UserError(f"{first.path} is a noise model. Give it as --noise, with a channel.")
        else:
            raise UserError(
                f"{first.path} is not a channel: it has neither 'h_hat' (uwa-channels) nor 'h' "
                "(Watermark). For CIRs with or without their BER, use 'uwabench import'."
            )
