"""Expansions of the potential 1/r, as polynomials: dicts from the powers of x, y and z to coefficients.

A cell's *moments* are a polynomial P in the derivatives, whose potential is P(∂) 1/r. Since ∂z² = -∂x² - ∂y²
there, z is needed only to the first power, which leaves 2n + 1 terms of degree n. These functions work on
any numbers, and are traced into straight-line code.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from math import factorial, prod
from typing import Any

Powers = tuple[int, ...]
Polynomial = dict[Powers, Any]
Vector = Sequence[Any]

AXES = (1, 0, 0), (0, 1, 0), (0, 0, 1)


def terms(degree: int, highest_z: int = 1) -> list[Powers]:
    """Those of the degrees from 1 up. Dipoles have no total charge, and a constant exerts no force."""
    degrees = range(1, degree + 1)
    return [
        (n - b - c, b, c) for n in degrees for c in range(min(n, highest_z) + 1) for b in range(n - c + 1)
    ]


def raised(powers: Powers, axis: int, by: int) -> Powers:
    return tuple(power + by * (i == axis) for i, power in enumerate(powers))


def dot(a: Vector, b: Vector) -> Any:
    return sum(x * y for x, y in zip(a, b, strict=True))


def power_series(x: Any, highest: int) -> list[Any]:
    series = [1]
    for _ in range(highest):
        series.append(series[-1] * x)
    return series


def moved(moments: Polynomial, offset: Vector, order: int) -> Polynomial:
    """About the origin, the moments of what lies at `offset`: the product with exp(-offset·∂)."""
    for axis, x in enumerate(offset):
        series = [power * ((-1) ** k / factorial(k)) for k, power in enumerate(power_series(x, order - 1))]
        product: Polynomial = defaultdict(int)
        for powers, value in moments.items():
            for k in range(order - sum(powers) + 1):
                product[raised(powers, axis, k)] += value * series[k]
        moments = product
    for c in range(order, 1, -1):
        for powers in [powers for powers in moments if powers[2] == c]:
            value = moments.pop(powers)
            for axis in (0, 1):
                moments[raised(raised(powers, 2, -2), axis, 2)] -= value
    return moments


def completed(known: Callable[[Powers], Any]) -> Callable[[Powers], Any]:
    """Any derivative of a harmonic function, from those with z to the first power at most."""

    @cache
    def derivative(powers: Powers) -> Any:
        a, b, c = powers
        return known(powers) if c < 2 else -(derivative((a + 2, b, c - 2)) + derivative((a, b + 2, c - 2)))

    return derivative


def derivatives_on_sphere(unit: Vector) -> Callable[[Powers], Any]:
    """Of 1/r at a unit vector, by the recurrence of McMurchie and Davidson."""

    @cache
    def auxiliary(powers: Powers, k: int) -> Any:
        if not any(powers):
            return prod(range(-1, -2 * k, -2))
        axis = max(axis for axis in range(3) if powers[axis])
        twice = (powers[axis] - 1) * auxiliary(raised(powers, axis, -2), k + 1) if powers[axis] > 1 else 0
        return unit[axis] * auxiliary(raised(powers, axis, -1), k + 1) + twice

    return completed(lambda powers: auxiliary(powers, 0))


@cache
def _numerator(powers: Powers) -> Polynomial:
    """The Y of degree n for which this derivative of 1/r is Y / r^(2n + 1)."""
    if not any(powers):
        return {powers: 1}
    axis = max(axis for axis in range(3) if powers[axis])
    result: Polynomial = defaultdict(int)
    for term, value in _numerator(raised(powers, axis, -1)).items():
        result[raised(term, axis, 1)] -= (2 * sum(powers) - 1) * value
        for other in range(3) if term[axis] else ():
            result[raised(raised(term, axis, -1), other, 2)] += term[axis] * value
    return result


def inverted(moments: Polynomial) -> Polynomial:
    """The harmonic polynomial H for which the potential is H(r / r²) / r: its Kelvin transform."""
    result: Polynomial = defaultdict(int)
    for powers, moment in moments.items():
        for term, factor in _numerator(powers).items():
            result[term] += factor * moment
    return result


def evaluated(harmonic: Polynomial, point: Vector, along: Vector) -> tuple[Any, list[Any], list[Any]]:
    """A harmonic polynomial's value, its gradient, and the gradient's derivative along a vector."""
    degree, taylor = max(map(sum, harmonic)), defaultdict(int, harmonic)
    for axis in (2, 1, 0):  # Horner's scheme, repeated. The compiler drops what is not used.
        for lowest in range(3):
            for powers in reversed([(0, 0, 0), *terms(degree - 1, degree)]):
                if powers[axis] >= lowest:
                    taylor[powers] += point[axis] * taylor[raised(powers, axis, 1)]
    derivative = completed(lambda powers: taylor[powers] * prod(map(factorial, powers)))
    curvature = [dot([derivative(raised(row, axis, 1)) for axis in range(3)], along) for row in AXES]
    return taylor[0, 0, 0], [taylor[powers] for powers in AXES], curvature
