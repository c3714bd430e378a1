import itertools

import numpy as np
import pytest
import trimesh
from helpers import load_built_in

import kernelsweep

VARIANTS = list(
    itertools.product(["aos", "soa", "indexed"], ["determinant", "factored"], ["float64", "float32"])
)


def volume_of(mesh, **axes):
    return kernelsweep.solve("volume", target="cpu", mesh=mesh, **axes).volume.item()


def cube(edge=1, at=(0, 0, 0)):
    return trimesh.creation.box([edge] * 3).triangles + at


@pytest.mark.parametrize(("layout", "formula", "precision"), VARIANTS)
def test_every_variant_at_any_count(layout, formula, precision):
    volume = load_built_in("volume")
    for name, size in [("random", 1), ("random", 33), ("random", 20_011), ("sphere", 7), ("sphere", 20_011)]:
        mesh = volume.inputs(np.random.default_rng(size), name, size)
        result = volume.cpu(mesh, layout, formula, precision).call()
        assert result == pytest.approx(volume.reference(mesh), rel=volume.error_limit(precision))


@pytest.mark.parametrize("size", [*range(6, 40), 1000, 4097])
def test_the_sphere_is_closed_and_has_its_count(size):
    mesh = load_built_in("volume").inputs(None, "sphere", size)
    surface = trimesh.Trimesh(mesh.vertices, mesh.faces[: size // 2 * 2], process=False)
    assert (mesh.count, surface.is_watertight, surface.is_winding_consistent) == (size, True, True)
    assert load_built_in("volume").reference(mesh) == pytest.approx(surface.volume)


def test_a_fine_sphere_nears_the_ball():
    assert volume_of("sphere", size=10**6) == pytest.approx(4 / 3 * np.pi, rel=1e-4)


@pytest.mark.parametrize(("precision", "error"), [("float64", 1e-14), ("float32", 1e-6)])
def test_distance_from_the_origin_costs_no_digits(precision, error):
    far = cube(at=(1e6, -1e6, 1e6))
    assert volume_of(far, precision=precision) == pytest.approx(1, rel=error)
    assert volume_of(np.vstack([far, cube(2)]), precision=precision) == pytest.approx(9, rel=error)


def test_inside_out_and_hollow():
    hollow = np.vstack([cube(4), cube(2)[:, ::-1], cube(1)])
    assert (volume_of(cube(2)[:, ::-1]), volume_of(hollow), volume_of(hollow[:, ::-1])) == pytest.approx(
        (8, 57, 57)
    )


@pytest.mark.parametrize("at", [(1, 1, 1), (1, 1, 0), (1, 0, 0)])
def test_bodies_that_touch(at):
    assert volume_of(np.vstack([cube(), cube(at=at)])) == pytest.approx(2)


def test_a_body_and_its_mirror_image_back_to_back():
    half = cube(at=(0.5, 0, 0))
    assert volume_of(np.vstack([half, half[:, ::-1] * (-1, 1, 1), np.zeros((1, 3, 3))])) == pytest.approx(2)


def test_an_exporters_rounding_is_no_hole():
    noise = np.random.default_rng(0).uniform(-1e-7, 1e-7, (12, 3, 3))
    assert volume_of(cube() + noise) == pytest.approx(1, rel=1e-6)


RING = trimesh.creation.torus(5, 1).triangles


@pytest.mark.parametrize(
    ("triangles", "reason"),
    [
        (cube()[1:], "is open.* 3 edges"),
        (cube()[:1], "is open"),
        (np.vstack([cube(at=(1e7, 0, 0)), cube()[1:]]), "is open"),
        (np.vstack([cube()[:1, ::-1], cube()[1:]]), "inconsistently wound"),
        (np.vstack([cube(2), cube(at=(5, 0, 0))[:, ::-1]]), "inconsistently wound.* inside out"),
        (np.vstack([RING, cube()[:, ::-1]]), "inconsistently wound.* inside out"),
        (np.vstack([cube(2), cube()[:, ::-1], cube(at=(0.75, 1.5, 1.5))[:, ::-1]]), "inside out"),
        (np.where(np.arange(12)[:, None, None] == 4, np.nan, cube()), "NaN.* triangle 5"),
        (np.vstack([cube(2), cube(at=(1.5, 1.5, 1.5))[:, ::-1]]), "inside out"),
        (np.vstack([cube(), cube(at=(1, 1, 0))[:, ::-1]]), "inside out"),
        (np.vstack([cube(at=(0.5, 0, 0)), cube(at=(0.5, 0, 0)) * (-1, 1, 1)]), "twice"),
        (np.vstack([cube(), cube()]), "twice"),
        (np.vstack([cube(), cube()[:, ::-1]]), "double-sided"),
        (np.vstack([cube()[:3], cube()[:3, ::-1]]), "double-sided"),
        (np.zeros((2, 3, 3)), "line or a point"),
        (np.zeros((0, 3, 3)), "shape"),
        (np.zeros((4, 3)), "shape"),
    ],
)
def test_what_has_no_volume_is_refused(triangles, reason):
    with pytest.raises(kernelsweep.Refused, match=reason):
        volume_of(triangles)
