"""The CUDA back end: the launches of a run."""

from kernelsweep import Run
from kernelsweep.device.warps import LANES

from .box import Box
from .checks import Fields
from .flows import Flow
from .gpu_programs import CELL_BLOCK, helpers, pass_of
from .plain import Window
from .schedule import Launch, schedule
from .tiles import tasks
from .variant import Variant


def _over_cells(
    size: tuple[int, ...], block: tuple[int, int] | None = None
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The grid and block of a launch with a thread for each cell. By default, few threads are idle."""
    wide = min((CELL_BLOCK, 128, 64, LANES), key=lambda wide: -size[0] % wide)
    block = block or (wide, CELL_BLOCK // wide)
    return (-(-size[0] // block[0]), -(-size[1] // block[1]), size[2]), block


class Gpu:
    def __init__(self, box: Box) -> None:
        self._box, self._numbers = box, (box.grid, box.fluid)
        self._start, self._observe = helpers(box.variant, box.scheme)

    def starter(self) -> Launch:
        box = self._box
        arguments = box.states[0], box.codes, *self._numbers, box.status, box.start, box.solid
        return self._start.bind(*_over_cells(box.flow.size), *arguments)

    def stepper(self, side: int, steps: int) -> Launch:
        box = self._box
        most_shared = box.xp.cuda.Device().attributes["MaxSharedMemoryPerBlockOptin"]
        program, variant, block = pass_of(box.variant, box.scheme, steps, most_shared)
        arguments = box.states[side], box.states[1 - side], box.codes, box.status, side, *self._numbers
        if not block:
            return program.bind(*_over_cells(box.flow.size, variant.block_shape), *arguments)
        shared = block.shared_bytes(variant)
        work = tasks(
            box.grid, (block.tile_x, block.tile_y), program.resident_blocks(block.threads, shared), steps
        )
        return program.bind(
            len(work), block.threads, *arguments, box.xp.asarray(work.ravel()), shared_bytes=shared
        )

    def observer(self, side: int, window: Window, fields: Fields) -> Launch:
        box = self._box
        arrays = [box.xp.asarray(indices) for indices in window], [each.ravel() for each in fields]
        shape = _over_cells(fields.density.shape[::-1])
        return self._observe.bind(*shape, box.states[side], box.codes, *self._numbers, *arrays)

    def repeated(self, launches: list[Launch], times: int) -> Launch:
        from kernelsweep.device.streams import repeated

        return repeated(launches, times)


def set_up(flow: Flow, variant: Variant) -> Run:
    import cupy

    free = cupy.cuda.Device().mem_info[0] + cupy.get_default_memory_pool().free_bytes()
    box = Box(cupy, flow, variant, free)
    return schedule(box, Gpu(box))
