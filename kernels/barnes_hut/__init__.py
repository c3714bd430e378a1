"""Forces, torques and energy of point dipoles with open boundaries, by a tree code."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from kernelsweep import Run, Work

from . import result as results
from .generators import Name, generate
from .layout import DEEPEST, HIGHEST_ORDER
from .result import Expected, Result
from .system import MOST_PARTICLES, System, load
from .variant import LEAF_SIZE, TOLERANCE, Launch, Method, Precision, Request

if TYPE_CHECKING:
    import xarray

    from kernelsweep import Program

Fraction = Annotated[float, Field(ge=1e-10, le=0.5)]
Length = Annotated[float, Field(ge=0, le=1e100)]
Tolerance = Annotated[Fraction, Field(description="bounds the relative L2 error of force and torque")]
TorqueTolerance = Annotated[Fraction | None, Field(description="another bound for the torque")]
Itolsq = Annotated[
    Annotated[float, Field(ge=1, le=1e6)] | None,
    Field(description="a cell of edge s is accepted at d² >= itolsq s² + epssq; replaces the tolerance"),
]
Epssq = Annotated[Length | None, Field(description="the squared radius of exact summation")]
Reach = Annotated[Length | None, Field(description="such a radius, in the local gaps between particles")]
Order = Annotated[
    Annotated[int, Field(ge=1, le=HIGHEST_ORDER)] | None,
    Field(description="of a cell's moments: 1 is its summed dipole, 2 adds the quadrupole"),
]
Arithmetic = Annotated[Precision | None, Field(description="of the arithmetic; positions are float64")]
Way = Annotated[Method, Field(description="`auto` sums small systems directly")]
LeafSize = Annotated[int, Field(ge=1, le=256, description="a cell with more particles is split")]
DepthLimit = Annotated[int, Field(ge=1, le=DEEPEST, description="levels below the root")]
Block = Annotated[int, Field(ge=32, le=1024, multiple_of=32, description="threads in a block")]
Blocks = Annotated[
    Annotated[int, Field(ge=1, le=64)] | None, Field(description="by default, as many as run at once")
]


def inputs(
    rng: np.random.Generator,
    particles: Annotated[
        Name | Path, Field(description="generated, or a .npy or text file of x, y, z, mx, my, mz rows")
    ] = "random",
    size: Annotated[
        int, Field(ge=0, le=MOST_PARTICLES, description="particles to generate; a file keeps its own")
    ] = 100_000,
    prefactor: Annotated[float, Field(ge=-1e50, le=1e50, description="μ0 / 4π in your units")] = 1.0,
) -> System:
    return System.of(
        generate(rng, particles, size) if isinstance(particles, str) else load(particles), prefactor
    )


def reference(system: System) -> Expected:
    return results.expect(system)


def cuda(
    system: System,
    tolerance: Tolerance = TOLERANCE,
    torque_tolerance: TorqueTolerance = None,
    method: Way = "auto",
    itolsq: Itolsq = None,
    epssq: Epssq = None,
    reach: Reach = None,
    order: Order = None,
    precision: Arithmetic = None,
    leaf_size: LeafSize = LEAF_SIZE,
    depth_limit: DepthLimit = DEEPEST,
    box_block_size: Block = 256,
    box_blocks_per_sm: Blocks = None,
    sort_block_size: Block = 256,
    sort_blocks_per_sm: Blocks = None,
    build_block_size: Block = 256,
    build_blocks_per_sm: Blocks = None,
    summary_block_size: Block = 128,
    summary_blocks_per_sm: Blocks = None,
    walk_block_size: Block = 128,
    walk_blocks_per_sm: Blocks = None,
) -> Run:
    from .on_gpu import Gpu
    from .planning import set_up

    engine = Gpu(
        box=Launch(box_block_size, box_blocks_per_sm),
        sort=Launch(sort_block_size, sort_blocks_per_sm),
        build=Launch(build_block_size, build_blocks_per_sm),
        summary=Launch(summary_block_size, summary_blocks_per_sm),
        walk=Launch(walk_block_size, walk_blocks_per_sm),
    )
    accuracy = tolerance, torque_tolerance, method, itolsq, order, precision, epssq, reach
    return set_up(engine, system, Request(*accuracy, leaf_size, depth_limit))


def cpu(
    system: System,
    tolerance: Tolerance = TOLERANCE,
    torque_tolerance: TorqueTolerance = None,
    method: Way = "auto",
    itolsq: Itolsq = None,
    epssq: Epssq = None,
    reach: Reach = None,
    order: Order = None,
    precision: Arithmetic = None,
    leaf_size: LeafSize = LEAF_SIZE,
    depth_limit: DepthLimit = DEEPEST,
) -> Run:
    from .on_cpu import Cpu
    from .planning import set_up

    accuracy = tolerance, torque_tolerance, method, itolsq, order, precision, epssq, reach
    return set_up(Cpu(), system, Request(*accuracy, leaf_size, depth_limit))


def programs(
    tolerance: float, torque_tolerance: float | None, order: int | None, precision: Precision | None
) -> list["Program"]:
    from .gpu_programs import needed

    return needed(Request(tolerance, torque_tolerance, order=order, precision=precision).variants[0])


def check(
    result: Result,
    expected: Expected,
    tolerance: float,
    torque_tolerance: float | None,
    method: Method,
    itolsq: float | None,
    order: int | None,
) -> float:
    """The largest of the errors, with the torque's scaled down by as much as its bound is looser."""
    bounds = Request(tolerance, torque_tolerance, method, itolsq, order).bounds
    return float((results.errors(result, expected, bounds) * bounds[0] / bounds).max())


def error_limit(
    tolerance: float, torque_tolerance: float | None, method: Method, itolsq: float | None, order: int | None
) -> float:
    return float(Request(tolerance, torque_tolerance, method, itolsq, order).bounds[0])


def work(system: System) -> Work:
    return Work(items=system.size, unit="particles")


def metrics(result: Result, system: System) -> dict[str, float]:
    return results.figures(result)


def answer(result: Result, system: System) -> "xarray.Dataset":
    return results.dataset(result)
