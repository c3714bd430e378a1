"""Discs that collide in a box: one or many steps of a spring-and-damper contact law."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from kernelsweep import Run, Work

from .axes import MOST_DISCS, Job, Law, Layout, Masses, Name, Search, Staging, Variant

if TYPE_CHECKING:
    import xarray

    from kernelsweep import Program

    from .checks import Expected
    from .result import Result

Coefficient = Annotated[float, Field(ge=0, le=1e18)]
Way = Annotated[Search, Field(description="a uniform grid, or all pairs")]
CellSize = Annotated[float, Field(ge=1, le=1e6, description="a cell's edge, in the largest diameters")]
SortEvery = Annotated[
    int, Field(ge=0, le=1000, description="steps between sorts of the discs by cell; 0 is never")
]


def inputs(
    rng: np.random.Generator,
    discs: Annotated[
        Name | Path,
        Field(
            description="generated in either order, or a .npy or text file of x, y, vx, vy, r[, mass] rows"
        ),
    ] = "random",
    size: Annotated[
        int, Field(ge=0, le=MOST_DISCS, description="discs to generate; a file keeps its own")
    ] = 2**20,
    steps: Annotated[int, Field(ge=1, le=10**9)] = 1,
    area_fraction: Annotated[float, Field(gt=0, le=4, description="of the box, for generated discs")] = 0.5,
    radius_spread: Annotated[
        float, Field(ge=1, le=1e4, description="the largest generated radius over the smallest")
    ] = 1.0,
    masses: Annotated[Masses, Field(description="all 1, or in proportion to the area from 1 up")] = "equal",
    time_step: Annotated[Coefficient, Field(description="multiplies the velocity to move a disc")] = 0.5,
    spring: Annotated[Coefficient, Field(description="impulse for each overlap")] = 0.5,
    damping: Annotated[Coefficient, Field(description="impulse for each relative velocity")] = 0.02,
    shear: Annotated[Coefficient, Field(description="impulse for each sliding velocity")] = 0.1,
    bounce: Annotated[
        float, Field(ge=0, le=1, description="the share of its speed that a wall leaves")
    ] = 0.5,
) -> Job:
    from .particles import generate, load

    if isinstance(discs, str):
        records = generate(rng, discs, size, area_fraction, radius_spread, masses)
    else:
        records = load(discs, masses)
    return Job(records, Law(*np.array([time_step, spring, damping, shear, bounce], np.float32)), steps)


def reference(job: Job) -> "Expected":
    from .checks import expect

    return expect(job)


def cuda(
    job: Job,
    search: Way = "grid",
    layout: Annotated[
        Layout, Field(description="records read word by word, or 16 bytes at a time; or an array a word")
    ] = "aos_wide",
    staging: Annotated[
        Staging, Field(description="through shared memory: at a stride of 8 words, of 9, or an array a word")
    ] = "padded",
    block_size: Annotated[int, Field(ge=32, le=1024, multiple_of=32, description="threads in a block")] = 512,
    cell_size: CellSize = 1.0,
    sort_every: SortEvery = 1,
) -> Run:
    from .on_gpu import Gpu
    from .schedule import set_up

    return set_up(Gpu(layout, staging, block_size), job, Variant(search, layout, cell_size, sort_every))


def cpu(
    job: Job,
    search: Way = "grid",
    layout: Layout = "aos_wide",
    cell_size: CellSize = 1.0,
    sort_every: SortEvery = 1,
) -> Run:
    from .on_cpu import Cpu
    from .schedule import set_up

    return set_up(Cpu(layout), job, Variant(search, layout, cell_size, sort_every))


def programs(layout: Layout, staging: Staging) -> list["Program"]:
    from .gpu_programs import needed

    return needed(layout, staging)


def check(result: "Result", expected: "Expected") -> float:
    from .checks import error

    return error(result, expected)


def error_limit() -> float:
    from .checks import LIMIT

    return LIMIT


def work(job: Job) -> Work:
    """The bytes are each record's, read once and written once in a step."""
    return Work(items=job.size * job.steps, bytes=2 * job.records.nbytes * job.steps, unit="disc steps")


def metrics(result: "Result", job: Job) -> dict[str, float]:
    return {"contacts": result.contacts.sum() / 2}


def answer(result: "Result", job: Job) -> "xarray.Dataset":
    from .result import dataset

    return dataset(result, job)
