"""Dose from photons of 5 to 800 keV in a voxel grid, by Monte Carlo transport."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from kernelsweep import Run, Work

from . import checks, ledger, model, scene_file
from .checks import Expected
from .job import Job
from .limits import MOST_HISTORIES
from .result import Result
from .scene import Name, Scene, built_in
from .variant import LOOKUPS, Constants, Layout, Lookup, Precision, Schedule, Variant

if TYPE_CHECKING:
    import xarray

    from kernelsweep import Program

Block = Annotated[int, Field(ge=32, le=1024, multiple_of=32)]


def _scene(given: Name | Path) -> Scene:
    return built_in(given) if isinstance(given, str) else scene_file.load(given)


def inputs(
    rng: np.random.Generator,
    scene: Annotated[Name | Path, Field(description="voxels, materials and a source: a YAML file")] = "block",
    histories: Annotated[int, Field(ge=1, le=MOST_HISTORIES, description="photons emitted")] = 10**6,
    seed: Annotated[int, Field(ge=0, description="of the random streams")] = 0,
) -> Job:
    loaded = _scene(scene)
    return Job(loaded, model.build(loaded), histories, seed)


def reference(job: Job) -> Expected:
    return checks.expect(job)


def cuda(
    job: Job,
    schedule: Annotated[
        Schedule,
        Field(description="photons in registers, in a buffer, or in one with a kernel for each event"),
    ] = "persistent",
    buffer_size: Annotated[int, Field(ge=1, lt=2**31, description="photons that a buffer holds")] = 3_000_000,
    layout: Annotated[
        Layout, Field(description="of a buffer: an array a word, or a record a photon")
    ] = "aos",
    block_size: Annotated[Block | None, Field(description="threads in a block")] = None,
    precision: Annotated[Precision, Field(description="of a photon's state and arithmetic")] = "float32",
    constants: Annotated[
        Constants, Field(description="the scene's scalars: by value, each behind a pointer, or compiled in")
    ] = "values",
    lookup: Annotated[Lookup, Field(description="how an energy is found in the cross sections")] = "direct",
) -> Run:
    from .on_gpu import set_up

    block_size = block_size or (1024 if (schedule, precision) == ("persistent", "float32") else 256)
    return set_up(job, Variant(schedule, layout, precision, constants, lookup), block_size, buffer_size)


def cpu(job: Job, precision: Precision = "float32", lookup: Lookup = "direct") -> Run:
    from .on_cpu import set_up

    return set_up(job, precision, LOOKUPS[lookup])


@cache
def _scalars(scene: Name | Path) -> model.Scalars:
    return model.build(_scene(scene)).scalars


def programs(
    scene: Name | Path,
    schedule: Schedule,
    layout: Layout,
    precision: Precision,
    constants: Constants,
    lookup: Lookup,
) -> list["Program"]:
    from .gpu_programs import ESTIMATES, transport

    known = _scalars(scene) if constants == "compiled" else None
    return [*transport(Variant(schedule, layout, precision, constants, lookup), known), ESTIMATES]


def check(result: Result, expected: Expected) -> float:
    return checks.error(result, expected)


def error_limit() -> float:
    return checks.LIMIT


def work(job: Job) -> Work:
    return Work(items=job.histories, unit="histories")


def metrics(result: Result, job: Job, buffer_size: int = 0) -> dict[str, float | tuple[float, str]]:
    """A buffer's fill is the share of its slots that held a photon, over all rounds."""
    totals = ledger.total(result.ledger)
    flights = 1 + (totals.rayleighs + totals.comptons) / totals.audited
    found: dict[str, float | tuple[float, str]] = {
        "deposited": (totals.deposited / job.histories, "eV"),
        "unscattered": totals.unscattered / job.histories,
    }
    if result.rounds:
        found |= {"rounds": result.rounds, "fill": flights * job.histories / (result.rounds * buffer_size)}
    return found


def answer(result: Result, job: Job) -> "xarray.Dataset":
    from .dose import dataset

    checks.require_balance(result, job.histories)
    return dataset(result, job)
