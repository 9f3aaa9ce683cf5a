"""`fetch`: public channels to replay, and the AquaApp recordings, which it also decodes."""

import os
from collections.abc import Callable
from pathlib import Path

from uwadata.errors import UserError, unknown_name
from uwadata.formats.storage import write_dataset
from uwadata.output import PathLike
from uwadata.progress import track
from uwadata.provenance import Provenance
from uwadata.sources import aquaapp, catalogue

_ALL_SITES = "aquaapp"


def overview() -> str:
    """What can be fetched, a line each."""
    n_bytes = sum(each.n_bytes for name in aquaapp.SITES for each in aquaapp.transmissions(name))
    summary = f"Phones in lakes and a harbour, 2022: four measured datasets; {n_bytes / 1e6:.0f} MB"
    return f"{_ALL_SITES:<22}{summary}\n{catalogue.overview()}"


def fetch(
    name: str, *, mirror: PathLike | None = None, report: Callable[[str], object] = print
) -> list[Path]:
    """Download public data: the AquaApp recordings, which are decoded too, or a channel to replay.

    What is in the cache is not fetched again. A download that was interrupted continues where it
    stopped, and each file is checked against its checksum.

    Parameters
    ----------
    name
        "aquaapp" for all four of its datasets, one of them such as "aquaapp-lake", or a channel
        such as "blue_1". The command `uwabench fetch` lists them.
    mirror
        The path or address of a copy. For AquaApp that is a clone of the authors' repository, and
        for a channel a folder that holds its files. The default is `UWABENCH_MIRROR` if that is
        set, or else the publisher's own server.
    report
        Is called with each line about the sizes, the licence and the credit before any download,
        and with a line about each dataset once it is decoded.

    Returns
    -------
    list of Path
        The datasets' files, or the channel's file followed by its noise model's if it has one.

    Examples
    --------
    >>> paths = uwabench.fetch("aquaapp-lake")  # doctest: +SKIP
    >>> uwabench.load_data("aquaapp-lake").provenance.kind  # doctest: +SKIP
    'measured'
    """
    if not name.lower().startswith("aqua"):
        return catalogue.fetch(name, mirror=mirror, report=report)
    names = [site for site in aquaapp.SITES if name.lower() in (_ALL_SITES, site)]
    if not names:
        raise unknown_name("public data", name, [_ALL_SITES, *aquaapp.SITES])
    missing = [site for site in names if not _is_decoded(site)]
    for site in names:
        size = f"{sum(each.n_bytes for each in aquaapp.transmissions(site)) / 1e6:.0f} MB"
        report(f"{site}: {f'{size} of recordings to decode' if site in missing else 'cached'}")
    report(f"Published without a licence, so do not pass them on. Credit: {aquaapp.CREDIT}.")
    for site in missing:
        report(f"{site}: {_decode(site, mirror or os.environ.get('UWABENCH_MIRROR'))}")
    return [*map(aquaapp.dataset_path, names)]


def _is_decoded(site: str) -> bool:
    try:
        aquaapp.load_site(site)
    except UserError:
        return False
    return True


def _decode(site: str, mirror: PathLike | None) -> str:
    """Make the site's dataset, and say what it holds."""
    from uwasim.campaigns.aquaapp import decode_site  # SciPy is slow to import

    transmissions = track(aquaapp.transmissions(site), site)
    data = decode_site((each.number, aquaapp.gather(each, mirror)) for each in transmissions)
    counts = f"{len(data)} rows from {data.provenance.description}"
    description = f"{aquaapp.SITES[site].description}: {counts}. Credit: {aquaapp.CREDIT}"
    identity = aquaapp.identity_of(site)
    provenance = Provenance("measured", description, recipe_identity=identity, drawn_from=identity)
    write_dataset(data.replace(provenance=provenance), aquaapp.dataset_path(site))
    return counts
