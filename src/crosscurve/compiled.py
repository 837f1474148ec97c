"""The decorators for loops that Numba compiles."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Sums may be reordered, which lets them vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}
_PACKAGE = Path(__file__).parent


@cache
def _kernels_digest() -> str:
    """A hash of all files that hold compiled code."""
    sources = (path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    compiled = (source for source in sources if b"@kernel" in source or b"@loop" in source)
    return sha256(b"".join(compiled)).hexdigest()[:12]


def cache_folder() -> Path:
    """Numba notices an edit to a function's own file, but not to the files of those it calls."""
    return _PACKAGE / "__pycache__" / f"kernels-{_kernels_digest()}-{numba.__version__}"


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    return _compiled(function, allocates=True)


def loop(function: Function) -> Function:
    """A kernel that makes no array. Without reference counts it compiles and runs faster."""
    return _compiled(function, allocates=False)


def _compiled(function: Function, allocates: bool) -> Function:
    njit: Any = numba.njit  # Its signature does not list the last two options.
    compile_ = njit(
        cache=True,
        nogil=True,
        fastmath=_FAST_MATH,
        error_model="numpy",
        no_cfunc_wrapper=True,
        _nrt=allocates,
    )
    settings = vars(numba.config)
    users_folder = settings["CACHE_DIR"]
    settings["CACHE_DIR"] = str(cache_folder())
    try:
        return cast(Function, compile_(function))
    finally:
        settings["CACHE_DIR"] = users_folder
