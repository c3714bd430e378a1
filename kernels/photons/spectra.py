"""A spectrum: rows of an energy in keV and a weight, from a text file or an array."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from kernelsweep import Refused

from .beam import Spectrum
from .limits import HIGHEST_EV, LOWEST_EV, check_energy

_LARGEST_FILE = 2**25
_NEGLIGIBLE = 1e-6  # A tube's computed spectrum starts at 1 keV, with next to no photons there.


def load(given: Any) -> Spectrum:
    name = given.name if isinstance(given, Path) else "`spectrum`"
    try:
        rows = np.array(_rows(given) if isinstance(given, Path) else given, np.float64)
        if rows.ndim != 2 or rows.shape[1] != 2:
            raise ValueError("expected rows of two numbers: an energy in keV, and a weight")
        return _spectrum(*rows.T)
    except OSError as error:
        raise Refused(f"cannot read the spectrum {given}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Refused(f"{name} is not UTF-8 text: save it as such") from None
    except (ValueError, TypeError) as error:
        raise Refused(f"{name}: {error}") from None


def _rows(path: Path) -> list[list[float]]:
    if path.stat().st_size > _LARGEST_FILE:
        raise ValueError(f"it is over the limit of {_LARGEST_FILE // 2**20} MiB")
    rows: list[list[float]] = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        text = line.partition("#")[0].replace('"', "").strip().strip(",;").strip()
        # Between semicolons or tabs, a comma is a decimal one.
        text = (
            text.replace(",", ".") if re.search(r"[;\t]", text) and not re.search(r"\.|,\s", text) else text
        )
        if not text or (not rows and not re.match(r"[-+.\d]", text)):  # A heading.
            continue
        try:
            energy, weight = map(float, re.split(r"\s*[,;]\s*|\s+", text))
        except ValueError:
            raise ValueError(f"line {number} is not an energy in keV and a weight: {line[:60]!r}") from None
        rows.append([energy, weight])
    return rows


def _spectrum(kev: np.ndarray, weights: np.ndarray) -> Spectrum:
    if (bad := ~(np.isfinite(kev) & np.isfinite(weights) & (weights >= 0))).any():
        raise ValueError(
            f"the row ({kev[bad][0]:g}, {weights[bad][0]:g}) needs finite numbers, and a weight from 0 up"
        )
    if not weights.any():
        raise ValueError("all its weights are zero")
    energies, weights = np.rint(kev * 1e3), weights / weights.max()
    outside = (energies < LOWEST_EV) | (energies > HIGHEST_EV)
    if weights[outside].sum() > _NEGLIGIBLE * weights.sum():
        check_energy(kev[outside][weights[outside].argmax()])
    used = ~outside & (weights > 0)
    lines, which = np.unique(energies[used].astype(np.int64), return_inverse=True)
    return Spectrum(lines, np.bincount(which, weights[used]) / weights[used].sum())
