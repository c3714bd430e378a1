"""Doubles an array, with an axis of every type."""

import enum
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Gt


class Order(enum.Enum):
    ROWS = "rows"
    COLUMNS = "columns"


def inputs(rng, size: Annotated[int, Gt(0)] = 1000, table: Literal["ones"] | Path = "ones"):
    return rng.random(size)


def reference(x):
    return x + x


def cpu(
    x, layout: Literal["aos", "soa"] = "aos", unroll=False, scale: float = 1.0, order: Order = Order.ROWS
):
    assert isinstance(order, Order)
    return lambda: 2 * x


def cuda(x, layout: Literal["aos", "soa"] = "aos", block_size: int = 128, gpus: int = 1, label: str = "a"):
    raise NotImplementedError
