"""The programs, and the types of their arguments."""

from functools import cache, partial

from kernelsweep import Program

from . import gpu_blocks, gpu_direct, gpu_tree, gpu_walk
from .layout import HIGHEST_ORDER
from .variant import Variant

_F, _I, _B = "CPointer(float64)", "CPointer(int32)", "CPointer(uint8)"
_SHAPE, _UNITS = "UniTuple(int64, 3)", "UniTuple(float64, 3)"

# A point's registers and occupancy are those of the walk, or of the direct sum.
_helper = partial(Program, auxiliary=True)

BOUND = _helper(gpu_blocks.bound, f"{_F}, int64, int64, UniTuple(float64, 6), {_F}")
ADD_UP = _helper(gpu_blocks.add_up, f"{_F}, int64, int64, int64, {_F}")
SUM_ROWS = _helper(gpu_blocks.sum_rows, f"{_I}, int64, {_I}")
KEYS = _helper(gpu_tree.write_keys, f"{_F}, {_F}, {_B}, {_B}, {_I}, {_SHAPE}")
COUNT_DIGITS = _helper(gpu_tree.count_digits, f"{_B}, {_I}, int64, {_B}, {_I}")
DEAL_DIGITS = _helper(gpu_tree.deal_digits, f"{_B}, {_I}, int64, {_I}, {_I}, {_I}")
GATHER = _helper(gpu_tree.gather, f"{_F}, {_I}, int64, {_F}")
MARKS = _helper(gpu_tree.write_marks, f"{_F}, {_F}, {_B}, {_SHAPE}")
COUNT_CELLS = _helper(gpu_tree.count_cells, f"{_B}, {_SHAPE}, {_I}")
PLACE_CELLS = _helper(gpu_tree.place_cells, f"{_B}, {_SHAPE}, {_I}, {_I}, {_I}")
JOIN = _helper(gpu_direct.join, f"{_F}, {_I}, int64, int64, float64, {_UNITS}, {_F}, {_F}")


def _tree_and_kind(variant: Variant) -> tuple[str, str]:
    tree = f"Tuple(({_F}, {_I}, {_F}, CPointer({variant.precision}), int64))"
    return tree, f"UniTuple({variant.precision}, {variant.order})"


@cache
def summary(variant: Variant) -> Program:
    tree, kind = _tree_and_kind(variant)
    return _helper(
        gpu_tree.summarise_cells, f"int64, int64, int64, {tree}, {_B}, {_F}, {_SHAPE}, {_UNITS}, {kind}"
    )


@cache
def walk(variant: Variant) -> Program:
    tree, kind = _tree_and_kind(variant)
    terms, out = f"Tuple((UniTuple(float64, 3), {_UNITS}, {kind}))", f"Tuple(({_F}, {_I}))"
    signature = f"{_I}, int64, {_I}, {tree}, {_I}, UniTuple(int32, 2), {terms}, {out}"
    if variant.precision == "float64":
        return Program(gpu_walk.kernel(variant), signature)
    # More warps gain more than a few spills cost: those are outside the inner loops.
    registers = 128 if variant.order < HIGHEST_ORDER else 168
    return Program(gpu_walk.kernel(variant), signature, fastmath=True, max_registers=registers)


@cache
def direct(precision: str, auxiliary: bool) -> Program:
    signature = f"{_F}, int64, {_I}, int64, int64, float64, {_UNITS}, {_F}"
    return Program(gpu_direct.kernel(precision), signature, auxiliary=auxiliary)


def needed(variant: Variant) -> list[Program]:
    shared = (
        BOUND,
        ADD_UP,
        SUM_ROWS,
        KEYS,
        COUNT_DIGITS,
        DEAL_DIGITS,
        GATHER,
        MARKS,
        COUNT_CELLS,
        PLACE_CELLS,
        JOIN,
    )
    sums = [direct(precision, True) for precision in dict.fromkeys([variant.precision, "float64"])]
    return [walk(variant), summary(variant), *sums, *shared]
