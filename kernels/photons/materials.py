"""What a voxel is made of: an element, a formula, a NIST compound, or a mixture of those."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache

import xraylib

_HEAVIEST = 98  # xraylib has no cross sections beyond californium.
_SUM_TOLERANCE = 2.5e-3  # Published fractions are rounded to 0.001.

Composition = tuple[tuple[int, float], ...]  # Atomic numbers, with their mass fractions.


@dataclass(frozen=True)
class Material:
    density: float  # g/cm³
    composition: Composition


@cache
def _nist_names() -> dict[str, str]:
    return {name.casefold(): name for name in xraylib.GetCompoundDataNISTList()}


def is_known(name: str) -> bool:
    """As a NIST compound, or an element's symbol."""
    return name.casefold() in _nist_names() or name in map(
        xraylib.AtomicNumberToSymbol, range(1, _HEAVIEST + 1)
    )


def unknown_material(name: str, advice: str) -> ValueError:
    folded, names = name.casefold(), _nist_names()
    near = [key for key in names if folded in key][:3] or get_close_matches(folded, names, n=3)
    guess = f". Did you mean {' or '.join(repr(names[key]) for key in near)}?" if near else ""
    return ValueError(f"unknown material {name!r}: {advice}{guess}")


def substance(name: str) -> tuple[Composition, float | None]:
    """A formula or a NIST compound, with the density of an element or such a compound."""
    if name.casefold() in _nist_names():
        found = xraylib.GetCompoundDataNISTByName(_nist_names()[name.casefold()])
    else:
        if re.search(r"[A-Za-z]0\d|^[A-Z][a-z]?\d+0\d*$", name):
            raise ValueError(f"the formula {name} seems to have a zero in place of the letter O")
        if re.search(r"[A-Za-z)]\d*\.\d*H2O$", name):
            raise ValueError(
                f"the point in {name} would be read as a decimal one: write a hydrate as CaSO4(H2O)2"
            )
        try:
            found = xraylib.CompoundParser(name)
        except (ValueError, TypeError):
            raise unknown_material(
                name, "it is no formula, such as H2O or Ti, and no NIST compound"
            ) from None
    elements = found["Elements"]
    if max(elements) > _HEAVIEST:
        raise ValueError(f"{name} holds an element beyond californium, for which there are no cross sections")
    is_element = name == xraylib.AtomicNumberToSymbol(elements[0])
    density = xraylib.ElementDensity(elements[0]) if is_element else found.get("density")
    return tuple(zip(elements, found["massFractions"], strict=True)), density


def mixture(fractions: Mapping[str, float]) -> Composition:
    total = sum(fractions.values())
    if abs(total - 1) > _SUM_TOLERANCE:
        hint = ". Divide percentages by 100" if abs(total / 100 - 1) < 0.02 else ""
        raise ValueError(f"the mass fractions sum to {total:.6g}, and must sum to 1{hint}")
    shares: Counter[int] = Counter()
    for name, fraction in fractions.items():
        shares.update({z: share * fraction / total for z, share in substance(name)[0]})
    return tuple(sorted((z, share) for z, share in shares.items() if share))
