"""The config's shape. config/README.md is its reference."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError, model_validator

from kernelsweep.errors import unknown
from kernelsweep.study.axes import Axis, Backend
from kernelsweep.study.document import Document
from kernelsweep.study.values import to_bool, to_float, to_int

DEFAULT_CONFIG = Path("config/config.yaml")

# What Snakemake's SLURM executor reads. The numeric ones also take text, as in `runtime: 2h`.
_COUNTS = ("gpu", "cpus_per_task", "cpus_per_gpu", "nodes", "tasks", "tasks_per_gpu", "tasks_per_node")
_AMOUNTS = ("runtime", "mem_mb", "mem_mb_per_cpu", "disk_mb")
_SLURM = ("slurm_account", "slurm_partition", "slurm_extra", "slurm_cluster", "cluster", "clusters")
_OTHERS = ("constraint", "qos", "gres", "gpu_model", "mem", "disk", "mpi", "tmpdir")
RESOURCES = (*_COUNTS, *_AMOUNTS, *_SLURM, *_OTHERS)


class _AtKey(ValueError):
    """An error about one key of the mapping that is being validated."""

    def __init__(self, key: str, message: object) -> None:
        super().__init__(message)
        self.key = key


def check_name(name: str) -> str:
    """Names of studies, targets and tags become folders."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name) or name == "index.html":
        raise ValueError(f"{name!r} cannot be a name: use up to 100 letters, digits, '_', '-' and '.'")
    return name


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value == "" else [value]


def _mapped(value: Any) -> Any:
    return value or {}


def _choice(*choices: str) -> BeforeValidator:
    return BeforeValidator(Axis("", "tuning", [{"enum": list(choices)}]).convert)


def _resources(given: dict[str, int | str]) -> dict[str, int | str]:
    typed: dict[str, int | str] = {}
    for key, value in given.items():
        if key not in RESOURCES:
            raise _AtKey(key, unknown("resource", key, RESOURCES))
        if not isinstance(value, str):
            raise _AtKey(key, "expected one value")
        has_unit = key == "runtime" and re.fullmatch(r"[\d.]+ ?[a-z]+", str(value))
        try:
            typed[key] = to_int(value) if key in (*_COUNTS, *_AMOUNTS) and not has_unit else value
        except ValueError as error:
            hint = "; give minutes, or a unit as in 2h" if key == "runtime" else ""
            raise _AtKey(key, f"{error}{hint}") from None
    return typed


Name = Annotated[str, AfterValidator(check_name)]
Settings = Annotated[dict[str, Any], BeforeValidator(_mapped)]
Resources = Annotated[dict[str, Any], BeforeValidator(_mapped), AfterValidator(_resources)]


class _Section(BaseModel, frozen=True):
    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        given = _mapped(given)
        if not isinstance(given, dict):
            raise ValueError(f"expected keys and values, such as {next(iter(cls.model_fields))}: ...")
        for key in given.keys() - cls.model_fields.keys():
            raise _AtKey(key, unknown("key", key, cls.model_fields))
        return given


class Target(_Section, frozen=True):
    backend: Annotated[Backend, _choice("cuda", "cpu")]
    arch: str | None = None
    setup: str = ""
    resources: Resources = Field(default_factory=dict)

    @model_validator(mode="after")
    def _known_arch(self) -> "Target":
        if self.arch is not None and not re.fullmatch(r"sm_\d{2,3}", self.arch):
            raise _AtKey("arch", f"{self.arch!r} is not an architecture such as sm_80 or sm_90")
        return self


class Measure(_Section, frozen=True):
    timeout: Annotated[float, BeforeValidator(to_float), Field(gt=0)] = 60
    cache: Annotated[Literal["cold", "warm"], _choice("cold", "warm")] = "cold"
    leaders: Annotated[int, BeforeValidator(to_int), Field(ge=0, le=100)] = 8
    counters: Annotated[bool, BeforeValidator(to_bool)] = False


class Report(_Section, frozen=True):
    focus: Settings = Field(default_factory=dict)
    x: str | None = None
    y: str | None = None
    color: str | None = None
    heatmap: Annotated[list[str], BeforeValidator(_listed)] = Field(default_factory=list)


class Study(_Section, frozen=True):
    kernel: str
    targets: Annotated[list[str], BeforeValidator(_listed)] = Field(default_factory=list)
    grid: Any = Field(default_factory=dict)
    where: Annotated[list[str], BeforeValidator(_listed)] = Field(default_factory=list)
    derive: Annotated[dict[str, str], BeforeValidator(_mapped)] = Field(default_factory=dict)
    baseline: Settings = Field(default_factory=dict)
    max_error: Annotated[float, BeforeValidator(to_float), Field(ge=0)] | None = None
    measure: Measure = Measure()
    report: Report = Report()


class Config(_Section, frozen=True):
    studies: Annotated[dict[Name, Study], BeforeValidator(_mapped), Field(min_length=1)]
    targets: Annotated[dict[Name, Target], BeforeValidator(_mapped)] = Field(default_factory=dict)
    resources: Resources = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _standard_targets(cls, given: Any) -> Any:
        """`gpu` and `cpu` always exist, and need no `backend` where the config adds to them."""
        if not isinstance(given, dict) or not isinstance(targets := _mapped(given.get("targets")), dict):
            return given
        for name, backend in (("gpu", "cuda"), ("cpu", "cpu")):
            if isinstance(own := _mapped(targets.get(name)), dict):
                targets = targets | {name: {"backend": backend} | own}
        return given | {"targets": targets}


def parse(document: Document) -> Config:
    try:
        return Config.model_validate(document.content)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        cause = first.get("ctx", {}).get("error")
        place = (*first["loc"], cause.key) if isinstance(cause, _AtKey) else first["loc"]
        message = f"the key {place[-1]!r} is missing" if first["type"] == "missing" else cause or first["msg"]
        raise document.error(place, message) from None
