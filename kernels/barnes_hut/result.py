"""What a run gives, and how it is judged and shown."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kernelsweep import Wrong

from .errors import relative, squares
from .layout import ENERGY, FAR, FORCE, MET, NEAR, PAIRS, TORQUE
from .samples import CHECKED
from .system import System

if TYPE_CHECKING:
    import xarray

_SEED, _STRONGEST = 2, 256


class Settings(NamedTuple):
    """What the solver chose, and the errors that its sample showed. A direct sum has the order 0."""

    bits: int = 64
    order: int = 0
    cells: int = 0
    depth: int = 0
    itolsq: float = 0
    epssq: float = 0
    reach: float = 0
    force_error: float = 0
    torque_error: float = 0
    energy_error: float = 0


class Result(NamedTuple):
    outcomes: Any
    energy: Any
    tallies: Any
    settings: Any  # As an array.


class Expected(NamedTuple):
    rows: np.ndarray
    outcomes: np.ndarray
    system: System


def expect(system: System, rows: np.ndarray | None = None) -> Expected:
    from . import plain

    if rows is None:
        active = np.flatnonzero(system.active)
        rows = np.random.default_rng(_SEED).choice(active, min(len(active), CHECKED), replace=False)
    return Expected(rows, plain.direct(system.rows, rows, system.prefactor), system)


def require_whole(result: Result) -> None:
    outcomes, energies = result.outcomes, result.outcomes[:, ENERGY]
    if (miscounted := np.flatnonzero(outcomes[:, MET] != len(outcomes))).size:
        row = miscounted[0]
        raise Wrong(f"row {row} met {outcomes[row, MET]:.0f} of the {len(outcomes)} particles")
    if not np.isfinite(outcomes.sum()):
        raise Wrong("some forces are not finite")
    if not abs(result.energy - energies.sum()) <= 1e-10 * np.abs(energies).sum():
        raise Wrong("the energy is not the sum of the particles' shares")


def errors(result: Result, expected: Expected, bounds: np.ndarray) -> np.ndarray:
    """On the even sample. If that seems to break a bound, it may have missed the few rows that hold a norm.

    Those are then summed as well, and the sample stands for the rest.
    """
    require_whole(result)
    system, outcomes = expected.system, result.outcomes[:, :MET]

    def sums(known: Expected, weights: np.ndarray) -> np.ndarray:
        pair = outcomes[known.rows] - known.outcomes, known.outcomes
        return np.array([squares(each, system.unit) @ weights for each in pair])

    found, active = relative(*sums(expected, np.ones(len(expected.rows)))), np.count_nonzero(system.active)
    if (found <= bounds).all() or active <= CHECKED:
        return found
    strongest = np.unique(np.argpartition(squares(outcomes, system.unit), -_STRONGEST)[:, -_STRONGEST:])
    rest = ~np.isin(expected.rows, strongest)
    others = active - np.count_nonzero(system.active[strongest])
    certain = sums(expect(system, strongest), np.ones(len(strongest)))
    return relative(*certain + sums(expected, rest * others / rest.sum()))


def figures(result: Result) -> dict[str, float]:
    settings = Settings(*result.settings.tolist())
    found = {name: value for name, value in settings._asdict().items() if settings.order or "error" in name}
    if settings.order:
        means = result.tallies.mean(axis=0)
        found |= {"pairs": means[PAIRS], "near_cells": means[NEAR], "far_cells": means[FAR]}
    return found


def dataset(result: Result) -> "xarray.Dataset":
    import xarray

    require_whole(result)
    settings, vector = Settings(*result.settings.tolist()), ("particle", "axis")
    energy, estimated = "prefactor (dipole unit)^2 (length unit)^-3", "relative L2 error, from a sample"
    variables = {
        "force": (vector, result.outcomes[:, FORCE].copy(), "force", energy.replace("-3", "-4")),
        "torque": (vector, result.outcomes[:, TORQUE].copy(), "torque", energy),
        "energy": ((), float(result.energy), "energy", energy),
        "force_error": ((), settings.force_error, f"the forces' {estimated}", "1"),
        "torque_error": ((), settings.torque_error, f"the torques' {estimated}", "1"),
    }
    chosen: dict[str, Any] = {"method": "tree" if settings.order else "direct"}
    chosen |= {"precision": f"float{settings.bits:.0f}", "size": len(result.outcomes)}
    if settings.order:
        chosen |= {"order": int(settings.order), "itolsq": settings.itolsq}
        chosen |= {"epssq": settings.epssq, "reach": settings.reach}
    return xarray.Dataset(
        {name: (*v[:2], {"long_name": v[2], "units": v[3]}) for name, v in variables.items()},
        {"axis": list("xyz")},
        chosen,
    )
