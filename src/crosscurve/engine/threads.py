"""Control of the BLAS libraries' own threads."""

from functools import cache

import scipy.linalg  # noqa: F401  Compiled code uses SciPy's BLAS, which must be loaded to be found.
from threadpoolctl import ThreadpoolController


@cache
def blas() -> ThreadpoolController:
    """Held to one thread, the libraries leave the cores to our blocks and always sum alike."""
    return ThreadpoolController()
