"""The `genejury` command."""

import os

# Before NumPy loads. Training and serving use one BLAS thread, and the idle ones spin for a fifth of a short command.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
