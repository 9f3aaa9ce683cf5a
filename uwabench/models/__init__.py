"""The built-in predictors."""

import os

# joblib and Dask give each worker its share of the cores in OMP_NUM_THREADS, which JAX ignores.
# Left alone, every worker's JAX would compete for all the cores and claim most of a GPU's memory.
_given = os.environ.get("OMP_NUM_THREADS", "")
CORES_GIVEN = int(_given) if _given.isdecimal() else None
if CORES_GIVEN:
    os.environ.setdefault("PJRT_NPROC", _given)
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
