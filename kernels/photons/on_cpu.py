"""The CPU back end: each thread follows a few dozen histories at a time."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from numpy import uint64 as u64

from kernelsweep import Run
from kernelsweep.device.intrinsics import atomic_add
from kernelsweep.device.unrolling import local, pointer

from .emission import emit, retire
from .flight import fly
from .interactions import interact
from .job import Job
from .ledger import SUMS
from .model import Tables
from .photon import EMPTY, FLYING, World, record
from .result import Accounts, Result
from .tally import close, flush, settle

# Photons that a thread steps in turn. Their waits for memory overlap, and a prefetch has time to arrive.
_TOGETHER = 64
_CHUNK = u64(256)  # Histories that a thread takes at a time.


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _follow(photons: Any, t: Any, scalars: Any, plan: Any, patches: Any, accounts: Any, lookup: int) -> None:
    tables = Tables(
        pointer(t.voxels, 0),
        pointer(t.boxes, 0),
        pointer(t.region_of_cell, 0),
        pointer(t.knots, 0),
        pointer(t.buckets, 0),
        pointer(t.cross_sections, 0),
        pointer(t.compositions, 0),
        pointer(t.angles, 0),
        pointer(t.shells, 0),
        pointer(t.momenta, 0),
        pointer(t.spectrum, 0),
    )
    tally, carries, totals = (
        pointer(accounts.tally, 0),
        pointer(accounts.carries, 0),
        pointer(accounts.ledger, 0),
    )
    world = World(tables, scalars, plan, pointer(patches, 0), tally, carries, totals, lookup)
    sums, history, end = local(SUMS, u64(0)), u64(0), u64(0)
    while True:
        busy = False
        for photon in photons:
            if photon.status < FLYING:
                retire(photon, sums)
                if history == end and end < plan.histories:
                    history = atomic_add(pointer(accounts.started, 0), _CHUNK)
                    end = history + _CHUNK
                if history < plan.histories:
                    close(photon)
                    emit(photon, world, history, sums)
                    history += u64(1)
            busy |= photon.status != EMPTY
        if not busy:
            break
        for photon in photons:
            if photon.status == FLYING:
                fly(photon, world)
        for photon in photons:
            if photon.status > FLYING:
                interact(photon, world, photon.status)
    for photon in photons:
        flush(photon, world)
    for entry in range(SUMS):
        atomic_add(pointer(totals, entry), sums[entry])


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _settle(tally: Any, carries: Any, histories: int, per_square: float) -> None:
    for voxel in range(tally.size):
        settle(pointer(tally, 0), pointer(carries, 0), voxel, histories, per_square)


def set_up(job: Job, precision: str, lookup: int) -> Run:
    scalars, (plan, patches) = job.model.scalars.typed(precision), job.schedule()
    accounts, threads = Accounts.make(np, job), numba.get_num_threads()
    shares = [np.array_split(array, threads) for array in accounts[:2]]

    def follow(_: int) -> None:
        _follow(
            np.zeros(_TOGETHER, record(precision)), job.model.tables, scalars, plan, patches, accounts, lookup
        )

    def finish(tally: np.ndarray, carries: np.ndarray) -> None:
        _settle(tally, carries, job.histories, float(scalars.per_square))

    def run() -> Result:
        accounts.clear()
        with ThreadPoolExecutor(threads) as pool:
            try:
                list(pool.map(follow, range(threads)))
            finally:
                accounts.started[0] = job.histories  # After Ctrl-C, this stops the threads.
            list(pool.map(finish, *shares))
        return accounts.result(job)

    return Run(run)
