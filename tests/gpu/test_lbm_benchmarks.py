"""The flows that take a GPU to finish in seconds."""

import numpy as np
import pytest
from helpers import load_built_in

import kernelsweep
from kernelsweep.device.arrays import to_host


@pytest.mark.parametrize("collision", ["regularised", "bgk"])
def test_the_cubic_cavity_matches_albensoeder_and_kuhlmann(collision):
    """The extrema on the centre lines at Re 1000, from J. Comput. Phys. 206 (2005)."""
    side, speed = 127, 0.1
    axes = {"size": side, "reynolds": 1000, "speed": speed, "collision": collision}
    answer = kernelsweep.solve("lbm", target="gpu", flow="cavity", steps=int(60 * side / speed), **axes)
    plane, places = answer.velocity.isel(z=side // 2) / speed, (np.arange(side) + 0.5) / side
    u, v = plane.isel(x=side // 2).sel(component="x"), plane.isel(y=side // 2).sel(component="y")
    found = [np.interp(0.12419, places, u), *np.interp([0.10913, 0.90957], places, v)]
    print(found)
    assert found == pytest.approx([-0.2803833, 0.2466511, -0.4350186], abs=0.02)


def test_taylor_green_has_the_spectral_dissipation_peak():
    """At Re 1600 it is 0.012858, at t = 8.97: the 512³ spectral solution of the High-Order CFD Workshop."""
    side, speed, interval = 256, 0.1, 0.25
    steps = np.round(np.arange(8.25, 9.6, interval) * side / (2 * np.pi * speed)).astype(int)

    def energy(count):
        answer = kernelsweep.solve("lbm", target="gpu", size=side, reynolds=1600, speed=speed, steps=count)
        return np.mean(answer.velocity.values**2, dtype=float) * 3 / 2 / speed**2

    rates = -np.diff(list(map(energy, steps))) / np.diff(steps * 2 * np.pi * speed / side)
    print(rates)
    assert 0 < rates.argmax() < len(rates) - 1
    assert rates.max() == pytest.approx(0.012858, rel=0.03)


@pytest.mark.parametrize(
    ("size", "axes"),
    [
        ((640, 620, 600), {"flow": "channel", "obstacle": "sphere"}),
        ((620, 610, 600), {"collision": "bgk", "precision": "int16", "steps_per_pass": 1}),
    ],
)
def test_more_than_two_to_the_31_values(size, axes):
    import cupy

    lbm, axes = load_built_in("lbm"), dict(axes)
    tuning = {name: axes.pop(name) for name in ("precision", "steps_per_pass") if name in axes}
    flow = lbm.inputs(None, size=size, steps=6, **axes)
    assert flow.cells * 10 > 2**31
    run = lbm.cuda(flow, **tuning)
    run.reset()
    result = run.call()
    fetched = result._replace(probed=to_host(result.probed))
    precision = tuning.get("precision", "float32")
    assert lbm.check(fetched, lbm.reference(flow), precision) < lbm.error_limit(precision) / 5
    del run, result, fetched
    cupy.get_default_memory_pool().free_all_blocks()
