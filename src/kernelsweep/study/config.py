"""The config's shape. config/README.md is its reference."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from kernelsweep.errors import unknown
from kernelsweep.study.axes import Backend
from kernelsweep.study.document import Document
from kernelsweep.study.lattice import MAX_POINTS
from kernelsweep.study.sections import AtKey, Number, Section, choice, listed, mapped, validated
from kernelsweep.study.values import to_bool, to_int

DEFAULT_CONFIG = Path("config/config.yaml")
CONFIG_VARIABLE = "KERNELSWEEP_CONFIG"  # How `kernelsweep run` names the config to the Snakefile.

# What Snakemake's SLURM executor reads. The numeric ones also take text, as in `runtime: 2h`.
_COUNTS = ("gpu", "cpus_per_task", "cpus_per_gpu", "nodes", "tasks", "tasks_per_gpu", "tasks_per_node")
_AMOUNTS = ("runtime", "mem_mb", "mem_mb_per_cpu", "disk_mb")
_SLURM = ("slurm_account", "slurm_partition", "slurm_extra", "slurm_cluster", "cluster", "clusters")
_OTHERS = ("constraint", "qos", "gres", "gpu_model", "mem", "disk", "mpi", "tmpdir")
RESOURCES = (*_COUNTS, *_AMOUNTS, *_SLURM, *_OTHERS)


def check_name(name: str) -> str:
    """Names of studies, targets and tags become folders."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise ValueError(f"{name!r} cannot be a name: use up to 100 letters, digits, '_', '-' and '.'")
    if name.casefold() == "index.html":
        raise ValueError(f"{name!r} cannot be a name: it is that of the list of studies")
    if len(name.encode()) > 200:  # File names hold 255 bytes, and a log's adds to it.
        raise ValueError(f"{name!r} is too long for a file's name")
    return name


def _distinct(studies: dict[str, Any]) -> dict[str, Any]:
    seen: dict[str, str] = {}
    for name in studies:
        if (other := seen.setdefault(name.casefold(), name)) != name:
            raise AtKey(name, f"{other!r} and {name!r} would share a folder where letter case is ignored")
    return studies


def _resources(given: dict[str, int | str]) -> dict[str, int | str]:
    typed: dict[str, int | str] = {}
    for key, value in given.items():
        if key not in RESOURCES:
            raise AtKey(key, unknown("resource", key, RESOURCES))
        if not isinstance(value, str):
            raise AtKey(key, "expected one value")
        has_unit = key == "runtime" and re.fullmatch(r"[\d.]+ ?[a-z]+", str(value))
        try:
            typed[key] = to_int(value) if key in (*_COUNTS, *_AMOUNTS) and not has_unit else value
        except ValueError as error:
            hint = "; give minutes, or a unit as in 2h" if key == "runtime" else ""
            raise AtKey(key, f"{error}{hint}") from None
    return typed


Name = Annotated[str, AfterValidator(check_name)]
Settings = Annotated[dict[str, Any], BeforeValidator(mapped)]
Resources = Annotated[dict[str, Any], BeforeValidator(mapped), AfterValidator(_resources)]


class Target(Section, frozen=True):
    backend: Annotated[Backend, choice("cuda", "cpu")]
    arch: str | None = None
    setup: Annotated[str, AfterValidator(lambda text: text.replace("\xa0", " "))] = ""
    resources: Resources = Field(default_factory=dict)

    @model_validator(mode="after")
    def _known_arch(self) -> "Target":
        if self.arch is not None and not re.fullmatch(r"sm_\d{2,3}", self.arch):
            raise AtKey("arch", f"{self.arch!r} is not an architecture such as sm_80 or sm_90")
        return self


def _counters(value: object) -> bool | str:
    try:
        return "all" if str(value).strip().casefold() == "all" else to_bool(value)
    except ValueError:
        raise ValueError(f"{value!r} is not true, false or all") from None


class Measure(Section, frozen=True):
    timeout: Annotated[Number, Field(gt=0)] = 60
    cache: Annotated[Literal["cold", "warm"], choice("cold", "warm")] = "cold"
    leaders: Annotated[int, BeforeValidator(to_int), Field(ge=0, le=100)] = 8
    shard_size: Annotated[int, BeforeValidator(to_int), Field(ge=1)] | None = None
    counters: Annotated[bool | Literal["all"], BeforeValidator(_counters)] = False


class Report(Section, frozen=True):
    focus: Settings = Field(default_factory=dict)
    x: str | None = None
    y: str | None = None
    color: str | None = None
    heatmap: Annotated[list[str], BeforeValidator(listed)] = Field(default_factory=list)


class Search(Section, frozen=True):
    budget: Annotated[int, BeforeValidator(to_int), Field(ge=1, le=100_000)]
    seed: Annotated[int, BeforeValidator(to_int)] = 0


class Study(Section, frozen=True):
    kernel: str
    targets: Annotated[list[str], BeforeValidator(listed)] = Field(default_factory=list)
    grid: Any = Field(default_factory=dict)
    where: Annotated[list[str], BeforeValidator(listed)] = Field(default_factory=list)
    derive: Annotated[dict[str, str], BeforeValidator(mapped)] = Field(default_factory=dict)
    baseline: Settings = Field(default_factory=dict)
    max_error: Annotated[Number, Field(ge=0)] | None = None
    sample: Annotated[int, BeforeValidator(to_int), Field(ge=1, le=MAX_POINTS)] | None = None
    search: Search | None = None
    measure: Measure = Measure()
    report: Report = Report()

    @model_validator(mode="after")
    def _one_way_to_choose(self) -> "Study":
        if self.sample and self.search:
            raise AtKey("search", "give `sample` or `search`. A search goes on from a sample's stored points")
        return self


class Dask(Section, frozen=True):
    scheduler: str = ""


class Config(Section, frozen=True):
    studies: Annotated[
        dict[Name, Study], BeforeValidator(mapped), Field(min_length=1), AfterValidator(_distinct)
    ]
    targets: Annotated[dict[Name, Target], BeforeValidator(mapped)] = Field(default_factory=dict)
    resources: Resources = Field(default_factory=dict)
    dask: Dask = Dask()

    @model_validator(mode="before")
    @classmethod
    def _standard_targets(cls, given: Any) -> Any:
        """`gpu` and `cpu` always exist, and need no `backend` where the config adds to them."""
        if not isinstance(given, dict) or not isinstance(targets := mapped(given.get("targets")), dict):
            return given
        for name, backend in (("gpu", "cuda"), ("cpu", "cpu")):
            if isinstance(own := mapped(targets.get(name)), dict):
                targets = targets | {name: {"backend": backend} | own}
        return given | {"targets": targets}


def parse(document: Document) -> Config:
    return validated(document, Config)
