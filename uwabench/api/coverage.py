"""Maps of coverage, apart from the other lower layers because they bring pandas."""

from uwasim.campaigns.coverage.coverage import map_coverage

__all__ = ["map_coverage"]
