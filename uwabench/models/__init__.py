"""The built-in predictors."""

import os

# joblib and Dask give each worker its share of the cores in OMP_NUM_THREADS, which JAX ignores.
# Left alone, every worker's JAX would compete for all the cores and claim most of a GPU's memory.
if os.environ.get("OMP_NUM_THREADS", "").isdecimal():
    os.environ.setdefault("PJRT_NPROC", os.environ["OMP_NUM_THREADS"])
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
