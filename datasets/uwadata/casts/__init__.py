"""Casts: sound speed, temperature and salinity against depth, from instruments' files or tables."""

from uwadata.casts.columns import SPEEDS_M_S, Columns
from uwadata.casts.reading import Cast, read_cast

__all__ = ["SPEEDS_M_S", "Cast", "Columns", "read_cast"]
