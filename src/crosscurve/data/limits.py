"""The largest table that is accepted, and a check of the memory at hand."""

from pathlib import Path

import psutil

from crosscurve.errors import InputError

MAX_ROWS = 5_000_000
MAX_ENCODED_COLUMNS = 5_000
MAX_CLASSES = 200
# A column with more levels is ignored unless the user asks for it.
MAX_LEVELS = 200

CGROUP = Path("/sys/fs/cgroup")
# Limit, usage and statistics, in versions 2 and 1 of control groups.
_CGROUP_FILES = (
    ("memory.max", "memory.current", "memory.stat"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat"),
)


def available_memory() -> int:
    """The bytes that can still be allocated, within a container's limit if there is one."""
    available = int(psutil.virtual_memory().available)
    for names in _CGROUP_FILES:
        try:
            limit, usage, statistics = ((CGROUP / name).read_text() for name in names)
            counts = dict(line.split() for line in statistics.splitlines())
            # Usage includes cached files, which the kernel gives back on demand.
            cached = sum(int(counts.get(key, 0)) for key in ("inactive_file", "active_file"))
            return max(0, min(available, int(limit) - int(usage) + cached))
        except (OSError, ValueError):  # no such group, or a limit of "max"
            continue
    return available


def require_memory(bytes_needed: float, what: str) -> None:
    """Refuse work that cannot fit. `what` starts the message: "Reading big.csv"."""
    if bytes_needed > (available := available_memory()):
        raise InputError(
            f"{what} needs about {_size(bytes_needed)} of memory, and {_size(available)} is "
            "available. Use fewer rows or columns, or a larger machine."
        )


def require_shape(rows: int, columns: int, name: str) -> None:
    """Refuse a table with too many rows, or whose cells cannot be held as read and as typed."""
    if rows > MAX_ROWS:
        raise InputError(f"{name} has more than the limit of {MAX_ROWS:,} rows. Use a sample.")
    require_memory(2 * 8 * rows * columns, f"Reading {name}")


def require_width(width: int) -> None:
    if width > MAX_ENCODED_COLUMNS:
        raise InputError(
            "The table has too many columns: counting one for each level of a category, "
            f"the limit is {MAX_ENCODED_COLUMNS:,}. Leave some out with --drop."
        )


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"
