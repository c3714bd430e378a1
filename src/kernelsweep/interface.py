"""What a kernel hands back to kernelsweep. docs/kernels.md describes the functions that return these."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from kernelsweep.errors import KernelsweepError


class Refused(KernelsweepError):
    """Raised by a kernel for a point that it will not run. The point is `invalid`, with this message."""


class Wrong(KernelsweepError):
    """Raised for a result that cannot be right. The point is `wrong`, with this message."""


@dataclass(frozen=True)
class Work:
    """What one `run()` does. Throughput and bandwidth are derived from it."""

    items: float | None = None
    bytes: float | None = None
    flops: float | None = None
    unit: str = "items"
    precision: Literal["float32", "float64"] | None = None  # Of the flops.


@dataclass(frozen=True)
class Run:
    """What `cuda` or `cpu` returns when a plain function does not say enough.

    call: the timed function, which returns the result.
    reset: restores the starting state before each call. It is not timed.
    stateful: each call goes on from the last, so only the first call's result is checked.
    stages: the parts of `call`, in order. Each is also timed alone, after those before it.
    """

    call: Callable[[], Any]
    reset: Callable[[], Any] | None = None
    stateful: bool = False
    stages: Mapping[str, Callable[[], Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.stages:
            check_label(name)

    @classmethod
    def in_stages(cls, stages: Mapping[str, Sequence[Callable[[], object]]], result: Any) -> "Run":
        """A call that makes each stage's steps in turn, and gives the `result` that they write."""
        steps = [step for stage in stages.values() for step in stage]

        def call() -> Any:
            perform(steps)
            return result

        return cls(call, stages={name: partial(perform, stage) for name, stage in stages.items()})


def perform(*stages: Iterable[Callable[[], object]], times: int = 1) -> None:
    """Makes the steps of these stages in turn, that many times over."""
    for _ in range(times):
        for steps in stages:
            for step in steps:
                step()


def check_label(name: object) -> None:
    """The names of stages and metrics become parts of variables' names."""
    if not isinstance(name, str) or not name.isidentifier():
        raise ValueError(f"{name!r} cannot name a stage or a metric: use letters, digits and '_'")
