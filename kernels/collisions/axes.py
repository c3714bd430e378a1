"""The problem, and a choice of the tuning axes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

MOST_DISCS = 2**28
COMPARED_STEPS = 8  # A longer run's motion is compared with the reference's after so many.

Name = Literal["random", "sorted"]
Masses = Literal["equal", "area"]
Search = Literal["grid", "pairs"]
Layout = Literal["aos", "aos_wide", "soa"]
Staging = Literal["none", "records", "padded", "transposed"]
Passes = list[Callable[[], None]]


class Law(NamedTuple):
    time_step: Any
    spring: Any
    damping: Any
    shear: Any
    bounce: Any


@dataclass(frozen=True)
class Job:
    records: np.ndarray  # (discs, 8) of float32.
    law: Law
    steps: int

    @property
    def size(self) -> int:
        return len(self.records)


class Variant(NamedTuple):
    search: Search
    layout: Layout
    cell_size: float
    sort_every: int
