"""Chests in air with lungs, bones and metal, where one majorant for the whole grid would collapse."""

import numpy as np

AIR, TISSUE, LUNG, BONE, METAL = range(5)
IMPLANTS = {"titanium screw": "Ti", "steel ball": "Fe", "gold seeds": "Au", "tantalum clips": "Ta"}


def body(implant, side=256, energy_kev=30):
    """A scene of 360 x 260 x 300 mm, for `kernelsweep.solve`."""
    extent, rng = np.array([360, 260, 300]), np.random.default_rng(0)
    z, y, x = np.meshgrid(
        *(np.float32((np.arange(side) + 0.5 - side / 2) * length / side) for length in extent[::-1]),
        indexing="ij",
        sparse=True,
    )
    voxels = np.zeros((side,) * 3, np.uint8)

    def paint(where, material):
        np.copyto(voxels, material, where=where, casting="unsafe")

    torso = np.hypot(x / 165, y / 110)
    paint(torso < 1, TISSUE)
    lungs = ((abs(x) - 75) / 55) ** 2 + (y / 75) ** 2 < 1 - (z / 125) ** 2
    paint(lungs, LUNG)
    paint(lungs & (rng.integers(20, size=voxels.shape, dtype=np.uint8) == 0), TISSUE)  # Vessels.
    paint((abs(torso - 0.88) < 0.03) & ((z + 0.3 * y) % 28 < 11), BONE)  # Ribs.
    paint(np.hypot(x, y - 70) < 17, BONE)
    paint((np.hypot(x, y + 10) < 9) & (z > 20), AIR)

    def ball(centre, radius):
        paint((x - centre[0]) ** 2 + (y - centre[1]) ** 2 < radius**2 - (z - centre[2]) ** 2, METAL)

    if implant == "titanium screw":
        paint((np.hypot(x - 0.3 * (y - 70), z - 10) < 3.5) & (abs(y - 70) < 25), METAL)
    elif implant == "steel ball":
        ball((40, -85, 30), 12)
    else:
        count, spread = (3, 25) if implant == "gold seeds" else (40, 75)
        for centre in rng.uniform(-spread, spread, (count, 3)):
            ball(centre, 1.6)
    names = "Air, Dry (near sea level)", "Tissue, Soft (ICRP)", "Lung (ICRP)", "Bone, Cortical (ICRP)"
    materials = [{"name": name} for name in names] + [{"name": implant, "formula": IMPLANTS[implant]}]
    materials[LUNG]["density"] = 0.26
    return {
        "voxels": voxels,
        "voxel_size_mm": list(extent / side),
        "materials": materials,
        "source": {
            "position_mm": [180, -900, 150],
            "direction": [0, 1, 0],
            "half_tangents": [0.17, 0.14],
            "energy_kev": energy_kev,
        },
    }
