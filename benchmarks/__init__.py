"""Speed beside the peers, in one run: `python -m benchmarks`."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # as in the product's own processes
