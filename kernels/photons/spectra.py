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
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # Not a spreadsheet's error value.
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_ROW_OF_SEMICOLONS = re.compile(r'[-+\d.,eE"\s]+;[-+\d.,eE"\s;]+')
_SWAP_MARKS = str.maketrans(",.", ".,")
_ENERGY = re.compile(r"(photon.)?(energy|e|kev)(\b|_)", re.IGNORECASE)  # As a column's heading.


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
    lines = [_COMMENT.sub("", line).strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    # Between semicolons, a comma is a decimal one. Anywhere else it might mark thousands.
    decimal_commas = any(re.search(r"\d,\d", line) and _ROW_OF_SEMICOLONS.fullmatch(line) for line in lines)
    rows: list[list[float]] = []
    order = 1
    for number, line in enumerate(lines, 1):
        text = line.replace('"', "").translate(_SWAP_MARKS if decimal_commas else {})
        separator = next((mark for mark in ";\t," if mark in text), None)
        cells = [bare for cell in text.split(separator) if (bare := cell.strip().rstrip(","))]
        numbers = [float(cell) for cell in cells if _NUMBER.fullmatch(cell)]
        if len(numbers) == len(cells) == 2:
            rows.append(numbers[::order])
        elif cells and (rows or re.match(r"[-+.,]?\d[\d.,]*$", cells[0]) or (numbers and len(cells) == 2)):
            raise ValueError(
                f"line {number} is not an energy in keV and a weight: {line[:60]!r}. "
                "Write two plain numbers, as in `20.5, 1250`, or start a comment with #"
            )
        elif len(cells) == 2 and _ENERGY.match(cells[1]) and not _ENERGY.match(cells[0]):
            order = -1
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
