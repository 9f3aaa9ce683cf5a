"""Casts: sound speed, temperature and salinity against depth, from instruments' files or tables."""

from uwadata.formats.casts.columns import SPEEDS_M_S, Columns
from uwadata.formats.casts.reading import Cast, read_cast

__all__ = ["SPEEDS_M_S", "Cast", "Columns", "read_cast"]
