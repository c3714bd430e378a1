"""A photon's state, and all that the compiled functions see of the world."""

from typing import Any, NamedTuple

import numpy as np

from kernelsweep.device.unrolling import local_record

# A photon's status. The last three are collisions that are yet to be carried out.
EMPTY, STOPPED, ESCAPED, FLYING, ABSORBED, RAYLEIGH, COMPTON = map(np.uint32, range(7))
SCATTERED, AUDITED = map(np.uint32, (1, 2))  # Its marks.

VECTOR = 4  # Words that one access moves.


def record(real: str) -> np.dtype[Any]:
    """The position is in voxels, the direction a unit vector, and the energy in whole eV."""
    fields = [(name, "u4") for name in ("site", "held", "earlier", "witness")]  # The tally's.
    fields += [(name, real) for name in ("x", "y", "z", "u", "v", "w", "energy")]
    fields += [(name, "u4") for name in ("marks", "s0", "s1", "s2", "s3")]
    fields += [(name, "u4") for name in ("status", "voxel", "region", "interval", "material")]
    while np.dtype(fields).itemsize % (4 * VECTOR):
        fields.append((f"padding{len(fields)}", "u4"))
    return np.dtype(fields, align=True)


def word_of(field: str, real: str) -> int:
    return int(record(real).fields[field][1]) // 4  # type: ignore[index]


def kept_words(real: str) -> int:
    """Whole vectors, which hold all but the material of a collision."""
    return -(-word_of("material", real) // VECTOR) * VECTOR


new_photon = local_record({real: record(real) for real in ("float32", "float64")})


class World(NamedTuple):
    tables: Any
    scalars: Any
    plan: Any
    patches: Any
    tally: Any
    carries: Any
    ledger: Any
    lookup: Any
