"""How the read-only data reaches a GPU's programs."""

from functools import cache
from typing import Any

import numpy as np

from kernelsweep.device.unrolling import inlined

from .job import Job, Plan
from .model import Model, Scalars, Tables, build, each_of
from .photon import World
from .result import Accounts
from .scene import built_in
from .variant import LOOKUPS, Variant

_PLAN = "Tuple((uint64, uint64, uint64, float32))"


@cache
def _any_model() -> Model:
    """All have the same types."""
    return build(built_in("tg195"))


def _spelled(types: Any) -> str:
    return f"Tuple(({', '.join(map(_spelled, types))},))" if isinstance(types, tuple) else str(types)


def signature(variant: Variant) -> str:
    """Of the one argument that `upload` makes and `opener` unpacks."""
    form = "CPointer({})" if variant.constants == "pointers" else "{}"
    tables = each_of(_any_model().tables, lambda table: f"CPointer({table.dtype})")
    scalars = each_of(_any_model().scalars.typed(variant.precision), lambda scalar: form.format(scalar.dtype))
    return _spelled((tables, scalars, _PLAN, *["CPointer(uint64)"] * 4))


def upload(xp: Any, job: Job, variant: Variant, accounts: Accounts) -> tuple[Any, ...]:
    scalars, (plan, patches) = job.model.scalars.typed(variant.precision), job.schedule()
    if variant.constants == "pointers":
        scalars = each_of(scalars, lambda scalar: xp.asarray(np.atleast_1d(scalar)))
    return each_of(job.model.tables, xp.asarray), scalars, plan, xp.asarray(patches), *accounts[:3]


def opener(variant: Variant, known: Scalars | None) -> Any:
    """The `known` scalars are compiled in, and take the place of those that are passed."""
    lookup, compiled = LOOKUPS[variant.lookup], known and tuple(known.typed(variant.precision))
    choose = inlined((lambda _: compiled) if known else (lambda passed: passed))

    @inlined
    def open_world(given: Any) -> Any:
        tables, scalars, plan, patches, tally, carries, ledger = given
        return World(
            Tables(*tables), Scalars(*choose(scalars)), Plan(*plan), patches, tally, carries, ledger, lookup
        )

    return open_world
