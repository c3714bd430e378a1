"""The shape of a block that slides along z: the user's, or the largest that a multiprocessor holds."""

from typing import NamedTuple

import numpy as np

from kernelsweep.device.warps import LANES

from .lattice import C, Q, X, Y
from .variant import Scheme, Variant

MOST_THREADS = 1024

# Populations that always go to another thread, and those that do so only from a thread's outer row.
SIDEWAYS, ALONG_Y = C[:, X] != 0, (C[:, X] == 0) & (C[:, Y] != 0)
SIDEWAYS_COUNT, ALONG_Y_COUNT = int(SIDEWAYS.sum()), int(ALONG_Y.sum())

# A multiprocessor has four files of this many registers, and hands them to a thread eight at a time.
_FILES, _FILE_REGISTERS, _REGISTER_STEP = 4, 2**14, 8
_MOST_REGISTERS = 255


class Block(NamedTuple):
    """It updates `tile_x` by `tile_y` columns. `width` and `threads` count the halo."""

    tile_x: int
    tile_y: int
    rows: int
    steps: int
    width: int
    threads: int
    words: int  # Of shared memory, for each step.

    @classmethod
    def of(cls, tile_x: int, tile_y: int, rows: int, steps: int) -> "Block":
        width = tile_x + 2 * steps
        threads = width * -(-(tile_y + 2 * steps) // rows)
        # The halo's outer threads read up to a row past either end, which must be no other step's memory.
        words = (SIDEWAYS_COUNT * rows + ALONG_Y_COUNT) * threads + width + 1
        return cls(tile_x, tile_y, rows, steps, width, threads, words)

    def shared_bytes(self, variant: Variant) -> int:
        return (self.width + 1 + self.steps * self.words) * np.dtype(variant.real).itemsize


def _registers(variant: Variant, scheme: Scheme, rows: int) -> int:
    """What the compiler needs in order not to spill, from its reports. A spill costs a third of the speed."""
    waiting = 14 if scheme.regularised else Q - 1 + 6 * scheme.bounded
    of_cell = variant.steps_per_pass * waiting + variant.values + 9 + 10 * scheme.bounded
    return (rows * of_cell + 32) * np.dtype(variant.real).itemsize // 4


def block_for(variant: Variant, scheme: Scheme, shared_bytes: float) -> Block:
    steps, light = variant.steps_per_pass, scheme.moments and variant.word < 8 and not scheme.bounded
    rows = variant.rows_per_thread or (2 if light and steps > 1 else 1)
    if variant.block_shape:
        return Block.of(*variant.block_shape, rows, steps)
    registers = variant.max_registers or min(_registers(variant, scheme, rows), _MOST_REGISTERS)
    registers += -registers % _REGISTER_STEP
    most = min(_FILE_REGISTERS // (registers * LANES) * LANES * _FILES, MOST_THREADS)
    blocks = (Block.of(x, y, rows, steps) for x in (LANES, LANES // 2) for y in range(1, LANES + 1))
    fitting = [
        block for block in blocks if block.threads <= most and block.shared_bytes(variant) <= shared_bytes
    ]
    # Long rows are kinder to memory, unless they leave a tile that is mostly halo.
    return max(
        fitting,
        key=lambda block: (
            block.tile_y >= 4 * steps,
            block.tile_x * (block.tile_y >= 4 * steps),
            block.tile_x * block.tile_y,
        ),
    )
