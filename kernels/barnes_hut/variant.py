"""A choice of the tuning axes."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from kernelsweep import Refused

from .layout import DEEPEST

Method = Literal["auto", "tree", "direct"]
Precision = Literal["float32", "float64"]

TOLERANCE, LEAF_SIZE = 1e-3, 32
_FINEST_FLOAT32 = 1e-5
# The quickest order from each bound on the torque up. A force's error is about a fifth of the torque's.
_ORDERS, _FORCE_SHARE = {2e-2: 3, 2e-3: 4, 1e-5: 5, 0.0: 6}, 0.2


class Variant(NamedTuple):
    """What the programs are compiled for."""

    order: int
    precision: str

    @property
    def kind(self) -> tuple[Any, ...]:
        return (np.dtype(self.precision).type(0),) * self.order


class Launch(NamedTuple):
    block_size: int
    blocks_per_sm: int | None


@dataclass(frozen=True)
class Request:
    """What the user asked for. `None` leaves the choice to the solver."""

    tolerance: float
    torque_tolerance: float | None = None
    method: Method = "auto"
    itolsq: float | None = None
    order: int | None = None
    precision: Precision | None = None
    epssq: float | None = None
    reach: float | None = None
    leaf_size: int = LEAF_SIZE
    depth_limit: int = DEEPEST

    def __post_init__(self) -> None:
        if self.itolsq is not None and (self.tolerance != TOLERANCE or self.torque_tolerance):
            raise Refused(
                "`itolsq` sets the opening rule by hand, so no tolerance can be kept: give only one"
            )

    @property
    def bounds(self) -> np.ndarray:
        """On the errors of force, torque and energy. An opening rule that is given replaces the tolerance."""
        if self.itolsq is not None and self.method != "direct":
            return np.full(3, np.clip(2 * self.itolsq ** (-self.variants[0].order / 2), 1e-3, 1))
        return np.array([self.tolerance, *[self.torque_tolerance or self.tolerance] * 2])

    @property
    def variants(self) -> list[Variant]:
        """Those to try, the quickest first."""
        finest = min(self.tolerance, self.torque_tolerance or 1)
        binding = min(self.tolerance / _FORCE_SHARE, self.torque_tolerance or self.tolerance)
        order = self.order or next(order for least, order in _ORDERS.items() if binding >= least)
        precision = self.precision or ("float32" if finest >= _FINEST_FLOAT32 else "float64")
        last = Variant(self.order or _ORDERS[0], self.precision or "float64")
        return list(dict.fromkeys([Variant(order, precision), Variant(order, last.precision), last]))
