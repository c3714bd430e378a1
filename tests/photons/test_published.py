"""Doses against MC-GPU 1.3 and AAPM TG-195.

A GPU runs 1e9 histories, and is held to the tolerances as they are. The CPU runs too few to resolve the
small regions, and so has three standard errors more for those.
"""

import numpy as np
import pytest
from phantoms import solve

HISTORIES = {"cpu": 10**7, "gpu": 10**9}

# eV for one history: the total, each material's, and slabs of 32 voxels along y. Then the unscattered
# fraction, by integrating xraylib's tables along the rays.
MC_GPU = {
    "block": (
        35307.5,
        [30448.8, 4858.4],
        [10404, 8312.8, 8140.4, 4259.8, 1951.2, 1191.9, 692.3, 354.9],
        0.004417,
    ),
    "water": (33884.5, [33884.5], [10492, 8535.5, 5937.8, 3851.1, 2390.5, 1434.0, 824.1, 419.8], 0.005053),
}
# The means of four codes, for cubes of 30 mm at these offsets along x, y and z from the slab's centre.
TG195 = {
    (0, 0, 0): 36.667,
    (-150, 0, 0): 27.010,
    (150, 0, 0): 27.003,
    (0, 0, -150): 27.008,
    (0, 0, 150): 27.008,
    (0, -60, 0): 72.859,
    (0, -30, 0): 53.345,
    (0, 30, 0): 23.832,
    (0, 60, 0): 14.595,
}


def agrees(region, wanted, tolerance, target):
    found, noise = (
        float(region.energy.sum()),
        float(np.sqrt(((region.energy * region.uncertainty) ** 2).sum())),
    )
    print(f"{wanted}: {found / wanted - 1:+.2%}")
    return found == pytest.approx(wanted, abs=tolerance * wanted + 3 * noise * (target == "cpu"))


@pytest.mark.parametrize("name", MC_GPU)
def test_mc_gpu(target, name):
    answer, (total, materials, slabs, unscattered) = solve(name, HISTORIES[target], target), MC_GPU[name]
    print(answer.deposited.item() / total - 1, answer.unscattered.item() / unscattered - 1)
    assert float(answer.energy.sum()) == pytest.approx(total, rel=0.003)
    by_material = np.bincount(answer.material.values.ravel(), answer.energy.values.ravel())
    print(by_material[:2] / materials - 1)
    assert by_material[:2] == pytest.approx(materials, rel=0.005)
    for i, wanted in enumerate(slabs):
        assert agrees(answer.isel(y=slice(32 * i, 32 * i + 32)), wanted, 0.015, target)
    noise = 3 * np.sqrt(unscattered / HISTORIES[target]) * (target == "cpu")
    assert answer.unscattered.item() == pytest.approx(unscattered, abs=0.003 * unscattered + noise)


def test_tg195_case_2(target):
    answer = solve("tg195", HISTORIES[target], target)
    tissue = float(answer.energy.where(answer.material == 1).sum())
    print(f"total: {tissue / 33171.4 - 1:+.2%}")
    assert tissue == pytest.approx(33171.4, rel=0.003)
    for offset, wanted in TG195.items():
        centre = dict(zip("xyz", np.add([295, 1650, 295], offset), strict=True))
        assert agrees(
            answer.sel({axis: slice(at - 15, at + 15) for axis, at in centre.items()}), wanted, 0.015, target
        )
