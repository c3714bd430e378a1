"""A choice of the tuning axes."""

from dataclasses import dataclass
from typing import Literal

Schedule = Literal["persistent", "buffer", "events"]
Layout = Literal["soa", "aos"]
Precision = Literal["float32", "float64"]
Constants = Literal["values", "pointers", "compiled"]
Lookup = Literal["linear", "binary", "direct"]

LINEAR, BINARY, DIRECT = range(3)
LOOKUPS = {"linear": LINEAR, "binary": BINARY, "direct": DIRECT}


@dataclass(frozen=True)
class Variant:
    """What a GPU's programs are compiled for. The sizes of the buffer and the blocks are not among it."""

    schedule: Schedule
    layout: Layout
    precision: Precision
    constants: Constants
    lookup: Lookup
