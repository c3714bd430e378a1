"""How near a point is to the device's measured ceilings, and which of them binds it."""

import math
from dataclasses import dataclass

from kernelsweep.analysis.rows import Row


@dataclass(frozen=True)
class Roof:
    """Shares are NaN where the kernel does not declare that work."""

    memory: str  # "read" or "copy": the higher ceiling, since the kernel's mix of the two is not known.
    bytes_a_second: float
    memory_share: float
    precision: str
    flops_a_second: float
    compute_share: float

    @property
    def by_memory(self) -> bool:
        """Whether memory is the nearer ceiling."""
        return not self.compute_share > self.memory_share and not math.isnan(self.memory_share)

    @property
    def share(self) -> float:
        return self.memory_share if self.by_memory else self.compute_share


def devices(row: Row) -> int:
    """The GPUs, or the nodes' CPUs, that a point was given."""
    return int((row.get("gpus") or 1) * (row.get("nodes") or 1))


def ceiling(row: Row, name: str) -> float:
    """Of all its devices together."""
    return float(row[f"ceiling_{name}"] * devices(row))


def roof(row: Row) -> Roof:
    memory = "copy" if row["ceiling_copy"] > row["ceiling_read"] else "read"
    precision = row["work_precision"] if row["work_precision"] == "float64" else "float32"
    moving, computing = (ceiling(row, name) for name in (memory, precision))
    moved, computed = (row[name] / row["seconds"] or math.nan for name in ("work_bytes", "work_flops"))
    return Roof(memory, moving, moved / moving, precision, computing, computed / computing)
