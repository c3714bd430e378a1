"""Small scenes for the photons kernel, and its parts."""

import numpy as np
from helpers import load_built_in, submodule

import kernelsweep
from kernelsweep.device.arrays import to_host

WATER = {"name": "water", "formula": "H2O", "density": 1}
AIR, BONE, GOLD = {"name": "Air, Dry (near sea level)"}, {"name": "Bone, Cortical (ICRP)"}, {"formula": "Au"}


def part(name=""):
    return submodule("photons", name) if name else load_built_in("photons")


def scene(voxels=None, size=5, materials=(WATER,), **source):
    """By default, a cube of water under a beam along y."""
    voxels = np.zeros((20, 20, 20), np.uint8) if voxels is None else voxels
    x, _, z = np.array(voxels.shape[::-1]) * size / 2
    source = {"position_mm": [x, -500, z], "direction": [0, 1, 0], "half_tangents": [0.05, 0.05]} | source
    source |= {} if source.keys() & {"energy_kev", "spectrum"} else {"energy_kev": 60}
    return {"voxels": voxels, "voxel_size_mm": size, "materials": list(materials), "source": source}


def cluttered(seed, **source):
    """Blocks of air, bone and gold in water, with unequal sides, and a beam from anywhere."""
    rng = np.random.default_rng(seed)
    voxels, size = np.zeros(rng.integers(20, 150, 3), np.uint8), rng.uniform(0.4, 2, 3)
    for material, reach in ((1, 60), (1, 40), (2, 30), (2, 10), (3, 6), (3, 2), (3, 1)):
        corner = rng.integers(voxels.shape)
        voxels[tuple(slice(start, start + rng.integers(reach) + 1) for start in corner)] = material
    extent = voxels.shape[::-1] * size
    position = extent * rng.uniform(-0.5, 1.5, 3)
    beam = {
        "position_mm": position,
        "direction": extent / 2 - position,
        "half_tangents": rng.uniform(0, 1, 2),
    }
    return scene(voxels, size, [WATER, AIR, BONE, GOLD], **beam | source)


def solve(given, histories, target="cpu", **axes):
    return kernelsweep.solve("photons", scene=given, histories=histories, target=target, **axes)


def job(given, histories, seed=0):
    return part().inputs(None, given, histories, seed)


def run(work, target="cpu", **axes):
    return to_host((part().cpu if target == "cpu" else part().cuda)(work, **axes).call())
