"""arlpy's plots call `np.array(copy=False)` on lists, which NumPy 2 refuses."""

from typing import Any

import numpy as np


class _NumPy:
    """NumPy, but that `copy=False` has its old meaning: copy only if need be."""

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    def array(self, *args: Any, copy: bool | None = True, **options: Any) -> Any:
        return np.array(*args, copy=copy or None, **options)


def mend_plots() -> None:
    """Change what `arlpy.plot` alone knows as NumPy."""
    import arlpy.plot

    arlpy.plot._np = _NumPy()
