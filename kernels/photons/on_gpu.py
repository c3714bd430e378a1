"""The GPU back end: memory and launches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cupy

from kernelsweep import Program, Run
from kernelsweep.device.streams import repeated
from kernelsweep.device.warps import LANES

from . import gpu_persistent, gpu_programs, gpu_slots, gpu_world, ledger
from .gpu_buffer import KINDS
from .job import Job
from .photon import kept_words
from .result import Accounts, Result
from .variant import Variant

_LARGEST_CHUNK = 256  # Histories that a warp takes at a time.
_FEWEST_ROUNDS, _GRAPH_ROUNDS = 4, 32
_ESTIMATING_BLOCK = 256


@dataclass(frozen=True)
class _Launcher:
    """What every program of the transport is given, in blocks that all run at once."""

    world: tuple[Any, ...]
    accounts: Accounts
    block_size: int

    def blocks(self, program: Program, threads: int, shared_bytes: int = 0) -> int:
        return min(program.resident_blocks(self.block_size, shared_bytes), -(-threads // self.block_size))

    def bind(self, program: Program, threads: int, *own: Any, shared_bytes: int = 0) -> Callable[[], None]:
        shape = self.blocks(program, threads, shared_bytes), self.block_size
        return program.bind(*shape, self.world, self.accounts.started, *own, shared_bytes=shared_bytes)


def set_up(job: Job, variant: Variant, block_size: int, buffer_size: int) -> Run:
    programs = gpu_programs.transport(variant, job.model.scalars if variant.constants == "compiled" else None)
    accounts = Accounts.make(cupy, job)
    launcher = _Launcher(gpu_world.upload(cupy, job, variant, accounts), accounts, block_size)
    transport: Callable[[], int | None]
    if variant.schedule == "persistent":
        transport = _persistent(programs[0], launcher, variant, job.histories)
    else:
        transport = _buffered(programs, launcher, variant, job.histories, buffer_size)
    voxels, per_square = accounts.tally.size, job.model.scalars.typed(variant.precision).per_square
    sums = accounts.tally, accounts.carries, voxels, job.histories, per_square
    estimate = gpu_programs.ESTIMATES.bind(-(-voxels // _ESTIMATING_BLOCK), _ESTIMATING_BLOCK, *sums)

    def run() -> Result:
        accounts.clear()
        rounds = transport() or 0
        estimate()
        return accounts.result(job)._replace(rounds=rounds)

    return Run(run)


def _persistent(
    program: Program, launcher: _Launcher, variant: Variant, histories: int
) -> Callable[[], None]:
    stock = 4 * gpu_persistent.stocked_words(variant.precision) * launcher.block_size
    threads = launcher.blocks(program, histories, stock) * launcher.block_size
    # A power of two, and small enough that each warp takes a few dozen: they then end together.
    chunk = min(LANES << (histories // (32 * threads)).bit_length(), _LARGEST_CHUNK)
    return launcher.bind(program, histories, chunk, shared_bytes=stock)


def _buffered(
    programs: list[Program], launcher: _Launcher, variant: Variant, histories: int, slots: int
) -> Callable[[], int]:
    pitch = gpu_slots.pitch_for(slots)
    words = cupy.empty(pitch * kept_words(variant.precision), cupy.uint32)
    queues = cupy.empty(len(KINDS) * slots if variant.schedule == "events" else 1, cupy.uint32)
    own = (words, slots, pitch), queues, cupy.empty(len(KINDS), cupy.uint64)
    launches = [launcher.bind(program, slots, *own) for program in programs]
    bursts = {size: repeated(launches, size) for size in (_GRAPH_ROUNDS, _FEWEST_ROUNDS)}

    def transport() -> int:
        words.fill(0)
        rounds, left = 0, histories
        while left > 0:
            # A round ends at most one history in each slot, so the host need not look any sooner.
            needed = -(-left // slots)
            size = _GRAPH_ROUNDS if needed >= _GRAPH_ROUNDS else _FEWEST_ROUNDS
            for _ in range(-(-needed // size)):
                bursts[size]()
                rounds += size
            left = histories - ledger.total(launcher.accounts.ledger.get()).histories
        return rounds

    return transport
