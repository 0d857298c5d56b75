"""Timings. Run them from a clone, with the `dev` extra installed."""

import os

# As in the service's children. Waiting BLAS threads would count as the peers' CPU time.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
