"""A run: its scene, its histories, and the order in which they leave the source."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .model import Model
from .scene import Scene

PATCH_BITS = 4  # The field has 16 by 16 patches.
PATCHES = 4**PATCH_BITS
_AUDITED_BITS = 19


class Plan(NamedTuple):
    """The scalars that differ between two runs of a scene."""

    histories: Any
    key: Any  # Of the random streams.
    audit_mask: Any  # A history is audited if its number has none of these bits.
    patches_per_history: Any


@dataclass(frozen=True)
class Job:
    scene: Scene
    model: Model
    histories: int
    seed: int

    def schedule(self) -> tuple[Plan, np.ndarray]:
        """The plan, and the first history of each patch of the field, with the end of the last.

        Histories leave patch by patch, so that those in flight share a part of the tally that fits the
        cache. The patches' counts are drawn at random: the sample is an independent one, only sorted.
        """
        rng = np.random.default_rng(self.seed)
        counts = rng.multinomial(self.histories, np.full(PATCHES, 1 / PATCHES))
        mask = (1 << ((self.histories - 1) >> _AUDITED_BITS).bit_length()) - 1
        key, density = rng.integers(2**64, dtype=np.uint64), np.float32(PATCHES / self.histories)
        plan = Plan(np.uint64(self.histories), key, np.uint64(mask), density)
        return plan, np.concatenate([[0], counts.cumsum()]).astype(np.uint64)
