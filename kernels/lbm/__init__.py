"""Fluid flow by the lattice Boltzmann method, on the D3Q19 lattice."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from kernelsweep import Run, Work

from . import checks, flows, obstacles
from .checks import Expected, Result
from .flows import Boundary, Collision, Flow, Name, Size
from .lattice import Z
from .limits import USUAL_SPEED
from .variant import MOST_STEPS, Layout, Loops, Pitch, Precision, Storage, choose

if TYPE_CHECKING:
    import xarray

    from kernelsweep import Program

Side = Annotated[int, Field(ge=1, le=2**16 - 1)]  # CUDA's limit on a grid's height and depth.
Passing = Annotated[int, Field(ge=1, le=MOST_STEPS)]

_DEFAULT_SIZE = (64, 64, 64)
_ERROR_LIMITS = {"float64": 1e-10, "float32": 1e-4, "int16": 1e-2}


def _sides(size: int | Size | None) -> Size | None:
    return (size, size, size) if isinstance(size, int) else size


def inputs(
    rng: np.random.Generator,
    flow: Annotated[Name, Field(description="what is simulated")] = "taylor_green",
    size: Annotated[
        Side | tuple[Side, Side, Side] | None,
        Field(description=f"cells along x, y and z; by default the obstacle's, or {_DEFAULT_SIZE[Z]}"),
    ] = None,
    reynolds: Annotated[
        float, Field(ge=1e-6, description="speed times the flow's length, over viscosity")
    ] = 100,
    steps: Annotated[int, Field(ge=0, le=10**9, description="time steps")] = 100,
    collision: Annotated[Collision, Field(description="regularised is the more stable")] = "regularised",
    obstacle: Annotated[
        Literal["sphere"] | Path | None, Field(description="solid cells: a .npy mask on (z, y, x)")
    ] = None,
    boundary: Annotated[Boundary, Field(description="of the faces that have no wall")] = "periodic",
    speed: Annotated[
        Annotated[float, Field(gt=0, le=0.3)] | None,
        Field(description=f"in cells a step; by default {USUAL_SPEED}, or less where reynolds is low"),
    ] = None,
) -> Flow:
    sides = _sides(size)
    solid: obstacles.Obstacle | None = None
    if isinstance(obstacle, Path | np.ndarray):
        solid = obstacles.read(obstacle, sides)
        sides = solid.cells.shape[::-1]
    sides = sides or _DEFAULT_SIZE
    if isinstance(obstacle, str):
        solid = obstacles.Sphere(sides)
    return flows.make(flow, sides, reynolds, steps, collision, solid, boundary, speed)


def reference(flow: Flow) -> Expected:
    return checks.expect(flow)


def cuda(
    flow: Flow,
    storage: Annotated[
        Storage | None, Field(description="19 values a cell, or 10; by default moments, except for BGK")
    ] = None,
    layout: Annotated[
        Layout | None, Field(description="an array a value, a record a cell, or an array for each 16 bytes")
    ] = None,
    pitch: Annotated[Pitch, Field(description="whether rows start on 32-byte boundaries")] = "padded",
    precision: Annotated[
        Precision, Field(description="int16 is storage, with float32 arithmetic")
    ] = "float32",
    steps_per_pass: Annotated[Passing | None, Field(description="steps for one trip to memory")] = None,
    block_shape: Annotated[
        tuple[Side, Side] | None, Field(description="the cells along x and y that a block updates")
    ] = None,
    rows_per_thread: Annotated[
        Literal[1, 2] | None, Field(description="cells along y for each thread")
    ] = None,
    loops: Annotated[Loops, Field(description="over the 19 directions")] = "unrolled",
    max_registers: Annotated[int | None, Field(ge=24, le=255, description="a cap for each thread")] = None,
) -> Run:
    from .on_gpu import set_up

    tuning = (
        storage,
        layout,
        pitch,
        precision,
        steps_per_pass,
        block_shape,
        rows_per_thread,
        loops,
        max_registers,
    )
    return set_up(flow, choose(True, flow.collision, flow.size[Z], *tuning))


def cpu(
    flow: Flow,
    storage: Storage | None = None,
    layout: Layout | None = None,
    pitch: Pitch = "padded",
    precision: Precision = "float32",
    steps_per_pass: Passing | None = None,
    block_shape: tuple[Side, Side] | None = None,
) -> Run:
    from .on_cpu import set_up

    tuning = storage, layout, pitch, precision, steps_per_pass, block_shape
    return set_up(flow, choose(False, flow.collision, flow.size[Z], *tuning))


def programs(
    flow: Name,
    size: int | Size | None,
    steps: int,
    collision: Collision,
    obstacle: object,
    boundary: Boundary,
    storage: Storage | None,
    layout: Layout | None,
    precision: Precision,
    steps_per_pass: int | None,
    block_shape: tuple[int, int] | None,
    rows_per_thread: int | None,
    loops: Loops,
    max_registers: int | None,
) -> list["Program"]:
    from .gpu_programs import programs

    sides = _sides(size) or (obstacles.size_of(obstacle) if isinstance(obstacle, Path) else _DEFAULT_SIZE)
    depth, launch = sides[Z], (block_shape, rows_per_thread, loops, max_registers)
    variant = choose(True, collision, depth, storage, layout, "padded", precision, steps_per_pass, *launch)
    faces, forced = flows.faces_of(flow, boundary, depth), flows.is_forced(flow, boundary)
    return programs(variant, variant.scheme(collision, faces, forced, obstacle is not None), steps)


def check(result: Result, expected: Expected, precision: Precision) -> float:
    checks.require_finished(result, expected.advice, precision)
    return checks.error(result, expected)


def error_limit(precision: Precision) -> float:
    return _ERROR_LIMITS[precision]


def work(
    flow: Flow,
    storage: Storage | None,
    precision: Precision,
    steps_per_pass: int | None,
    loops: Loops | None = None,
) -> Work:
    """The bytes are the state, read and written once a pass. Only the GPU has `loops`."""
    variant = choose(
        loops is not None, flow.collision, flow.size[Z], storage, None, "tight", precision, steps_per_pass
    )
    moved = 2 * variant.values * variant.word * -(-flow.steps // variant.steps_per_pass)
    return Work(items=flow.cells * flow.steps, bytes=flow.cells * moved, unit="cell updates")


def answer(result: Result, flow: Flow, precision: Precision) -> "xarray.Dataset":
    import xarray

    checks.require_finished(result, checks.advice(flow), precision)
    box = {name: np.arange(length) for name, length in zip("zyx", flow.size[::-1], strict=True)}
    fields = {
        "density": ([*box], result.final.density, {"long_name": "density", "units": "1"}),
        "velocity": (
            [*box, "component"],
            result.final.velocity,
            {"long_name": "velocity", "units": "cells/step"},
        ),
    }
    if flow.obstacle:
        fields["solid"] = (
            [*box],
            flow.obstacle.at(*box.values()),
            {"long_name": "in the obstacle", "units": "1"},
        )
    attributes = {"viscosity": flow.viscosity, "speed": flow.speed}
    attributes |= {"amplitude": flow.speed} if flow.name == "shear_wave" else {}
    attributes |= {"force": flow.force} if flow.force else {}
    return xarray.Dataset(fields, box | {"component": ["x", "y", "z"]}, attributes)
