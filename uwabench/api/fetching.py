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
    """Download public data, unless they are cached, and return the paths of their files.

    Args:
        name: "aquaapp" or one of its datasets, which are decoded too. Or a channel to replay,
            which comes with its noise model.
        mirror: The path or address of a copy, by default `UWABENCH_MIRROR`. For AquaApp it is the
            authors' repository, and for a channel a folder that holds its files.
        report: Is told the sizes, licence and credit before any download.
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
