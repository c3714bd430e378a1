"""One file, so that one process compiles the CPU kernel."""

import dataclasses
import itertools
import re

import numpy as np
import pytest
from helpers import load_built_in

import kernelsweep
from kernelsweep.device.arrays import to_host

PRECISIONS = ["float64", "float32", "int16"]
FORMS = [("regularised", "moments"), ("regularised", "populations"), ("bgk", "populations")]
MASK = np.random.default_rng(0).random((7, 19, 40)) < 0.1
PROBLEMS = {
    "periodic": {"flow": "taylor_green", "size": (45, 29, 9)},
    "cavity": {"flow": "cavity", "obstacle": MASK},
    "forced": {"flow": "channel", "obstacle": MASK},
    "inflow": {"flow": "channel", "obstacle": MASK, "boundary": "inflow"},
    "open": {
        "flow": "shear_wave",
        "size": (9, 12, 5),
        "boundary": "open",
        "obstacle": "sphere",
        "reynolds": 4,
    },
}
TUNINGS = [
    {},
    {"steps_per_pass": 1, "layout": "soa", "pitch": "tight"},
    {"steps_per_pass": 3, "layout": "aos", "block_shape": (7, 4)},
    {"steps_per_pass": 2, "layout": "vectors", "block_shape": (16, 5), "pitch": "tight"},
]
ON_GPU_ONLY = [{}, {}, {"loops": "rolled"}, {"rows_per_thread": 2, "max_registers": 64}]


def solve(target, **axes):
    return kernelsweep.solve("lbm", target=target, **axes)


def stirred(flow):
    """With noise in every moment of every cell, so that no direction can hide behind a symmetry."""
    noise = np.random.default_rng(1).uniform(-0.03, 0.03, flow.start.shape)
    return dataclasses.replace(flow, start=flow.start + noise)


def result_of(target, flow, **tuning):
    lbm = load_built_in("lbm")
    run = (lbm.cuda if target == "gpu" else lbm.cpu)(flow, **tuning)
    run.reset()
    return to_host(run.call())


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(("collision", "storage"), FORMS)
@pytest.mark.parametrize("problem", PROBLEMS)
def test_every_variant_matches_the_plain_solver(target, problem, collision, storage, precision):
    lbm = load_built_in("lbm")
    flow = stirred(lbm.inputs(None, steps=12, collision=collision, **({"reynolds": 10} | PROBLEMS[problem])))
    density, velocity = lbm.plain.solve(flow, flow.steps)
    limit = {"float64": 1e-14, "float32": 5e-7, "int16": 2e-4}[precision]
    tunings = TUNINGS
    if target == "gpu":  # Each is a compilation there, so the cases take turns.
        turn = list(PROBLEMS).index(problem) + FORMS.index((collision, storage)) + PRECISIONS.index(precision)
        tunings = [a | b for a, b in zip(TUNINGS, ON_GPU_ONLY, strict=True)][turn % 2 :: 2]
    for tuning in tunings:
        final = result_of(target, flow, storage=storage, precision=precision, **tuning).final
        assert np.abs(final.density - density).max() < limit, tuning
        assert np.abs(final.velocity - velocity).max() < limit, tuning


@pytest.mark.parametrize("size", [1, 2, (1, 5, 9), (300, 3, 1), (3, 70, 4), (2, 2, 150)])
@pytest.mark.parametrize("flow", ["taylor_green", "cavity"])
def test_boxes_smaller_than_a_halo_are_right(target, flow, size):
    lbm = load_built_in("lbm")
    for steps in (0, 1, 9):
        problem = stirred(lbm.inputs(None, flow, size, 1, steps))
        final = result_of(target, problem, storage="moments", steps_per_pass=2).final
        assert np.abs(final.velocity - lbm.plain.solve(problem, steps)[1]).max() < 5e-7


@pytest.mark.parametrize("problem", ["periodic", "cavity", "forced"])
@pytest.mark.parametrize("collision", ["regularised", "bgk"])
def test_mass_is_conserved(target, problem, collision):
    for precision, limit in (("float64", 1e-13), ("float32", 1e-7)):
        answer = solve(target, steps=500, collision=collision, precision=precision, **PROBLEMS[problem])
        assert abs(answer.density.values.mean(dtype=float) - 1) < limit


def decay_error(answer, steps):
    k = 2 * np.pi / answer.sizes["y"]
    profile = answer.velocity.sel(component="x").astype(float).mean(["x", "z"])
    amplitude = 2 * float((profile * np.sin(k * answer.y)).mean())
    return np.log(answer.amplitude / amplitude) / steps / (answer.viscosity * k**2) - 1


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("collision", ["regularised", "bgk"])
def test_a_slow_shear_wave_decays_at_the_right_rate(target, collision, precision):
    """It loses 3 parts in a million a step, which rounding to the nearest int16 would undo."""
    axes = {"size": (8, 512, 4), "reynolds": 1382.4, "collision": collision, "precision": precision}
    answer = solve(target, flow="shear_wave", steps=6000, **axes)
    assert answer.viscosity == pytest.approx((1 / 1.8 - 0.5) / 3)
    assert abs(decay_error(answer, 6000)) < 0.01


@pytest.mark.parametrize("reynolds", [0.01, 1])
def test_a_thick_flow_is_slowed_until_it_is_right(target, reynolds):
    answer = solve(target, flow="shear_wave", size=(4, 64, 1), reynolds=reynolds, steps=60)
    assert answer.amplitude * 64 / answer.viscosity == pytest.approx(reynolds)
    assert abs(decay_error(answer, 60)) < 0.01


def test_a_slow_flow_passes_its_check(target):
    lbm = load_built_in("lbm")
    flow = lbm.inputs(None, "cavity", 12, steps=60, speed=1e-5)
    assert lbm.check(result_of(target, flow), lbm.reference(flow), "float32") < lbm.error_limit("float32")


@pytest.mark.parametrize("depth", [1, 32])
def test_taylor_green_starts_without_sound(target, depth):
    corners = [
        solve(target, size=(32, 32, depth), reynolds=500, steps=n).density[0, 0, 0] - 1 for n in (0, 7, 14)
    ]
    assert corners == pytest.approx([0.05**2 * (1.5 if depth == 1 else 9 / 8)] * 3, rel=0.05)


def test_a_short_run_starts_with_the_right_stress(target):
    assert abs(decay_error(solve(target, flow="shear_wave", size=(4, 64, 4), steps=10), 10)) < 0.01


@pytest.mark.parametrize("collision", ["regularised", "bgk"])
@pytest.mark.parametrize(("boundary", "size"), [("periodic", (4, 24, 4)), ("inflow", (96, 24, 1))])
def test_poiseuille_flow(target, boundary, size, collision):
    answer = solve(
        target, flow="channel", size=size, reynolds=20, steps=6000, boundary=boundary, collision=collision
    )
    middle, across = answer.isel(x=size[0] // 2, z=0), (answer.y + 0.5) / size[1]
    flux = middle.density * middle.velocity.sel(component="x")
    assert np.abs(flux - 6 * 0.05 * across * (1 - across)).max() < 0.005 * 0.075


def test_a_force_of_a_few_last_digits_is_not_rounded(target):
    """In a periodic box it only adds momentum: here 1.4 last digits a step, which would round to 1."""
    lbm = load_built_in("lbm")
    flow = lbm.inputs(None, "channel", 4, steps=3000)
    flow = dataclasses.replace(flow, faces=("periodic",) * 6, force=5.2e-9)
    gained = result_of(target, flow).final.velocity[..., 0].mean(dtype=float) - 0.05
    assert gained / 3000 / np.spacing(np.float32(0.05)) == pytest.approx(1.4, abs=0.2)


def test_the_square_cavity_matches_ghia(target):
    """Re 100, from Ghia, Ghia and Shin, J. Comput. Phys. 48 (1982)."""
    answer = solve(target, flow="cavity", size=(49, 49, 1), speed=0.1, steps=8000)
    centre = answer.velocity.sel(component="x").isel(z=0, x=24) / 0.1
    found = np.interp([0.1719, 0.4531, 0.8516], (answer.y + 0.5) / 49, centre)
    assert found == pytest.approx([-0.10150, -0.21090, 0.23151], abs=0.01)


def test_a_lid_drags_a_thin_fluid_smoothly(target):
    """With the stress's trace relaxed at the rate ω, the top row ripples and the vortex turns backwards."""
    answer = solve(target, flow="cavity", size=(32, 32, 1), reynolds=1000, speed=0.1, steps=6000)
    top = answer.velocity.sel(component="x").isel(z=0, y=-1).values[6:-6] / 0.1
    assert top.min() > 0.5
    assert np.abs(np.diff(top, 2)).max() < 0.02


@pytest.mark.parametrize("steps_per_pass", [1, 2, 3])
def test_a_blow_up_names_its_step(target, steps_per_pass):
    axes = {"flow": "cavity", "size": 10, "reynolds": 5000, "collision": "bgk", "speed": 0.2}
    with pytest.raises(kernelsweep.Wrong, match="blew up at step") as caught:
        solve(target, steps=10**8, steps_per_pass=steps_per_pass, **axes)
    step = int(re.search(r"step (\d+)", str(caught.value))[1])
    lbm = load_built_in("lbm")
    before, after = (lbm.plain.solve(lbm.inputs(None, **axes), n)[0] for n in (step - 1, step))
    assert np.abs(before - 1).max() < 0.5 <= np.abs(after - 1).max()


def test_int16_says_when_it_is_outgrown(target):
    axes = {"flow": "channel", "boundary": "inflow", "size": (300, 8, 1), "reynolds": 0.005, "speed": 1e-4}
    assert solve(target, steps=6000, **axes).density.max() > 1 + 2**-9
    with pytest.raises(kernelsweep.Wrong, match="outgrew int16, at step"):
        solve(target, steps=6000, precision="int16", storage="moments", **axes)


def test_a_box_that_cannot_fit_is_refused(target):
    with pytest.raises(kernelsweep.Refused, match=r"need [\d,.]+ GB as float32 moments"):
        solve(target, size=50_000, obstacle="sphere")


def test_the_answer_is_labelled(target):
    answer = solve(target, flow="shear_wave", size="5x8x4", steps=0)
    assert answer.density.dims == ("z", "y", "x")
    assert dict(answer.velocity.sizes) == {"z": 4, "y": 8, "x": 5, "component": 3}
    assert (answer.amplitude, answer.viscosity) == (0.05, 0.05 * 8 / 100)
    assert np.abs(answer.velocity.sel(component="x") - 0.05 * np.sin(np.pi * answer.y / 4)).max() < 1e-8


def test_an_obstacle_is_where_the_mask_says(target, tmp_path):
    np.save(tmp_path / "mask.npy", MASK)
    answer = solve(target, flow="channel", obstacle=tmp_path / "mask.npy", steps=20)
    assert (answer.solid == MASK).all()
    assert ((answer.velocity.values == 0).all(axis=-1) == MASK).all()


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_a_box_beyond_the_cache_is_stored_whole(precision):
    lbm = load_built_in("lbm")
    flow = stirred(lbm.inputs(None, size=(171, 90, 70), steps=6))
    bypassing, plain = (
        result_of("cpu", flow, precision=precision, layout=layout, pitch="tight", block_shape=(61, 23)).final
        for layout in ("soa", "aos")
    )
    assert all(map(np.array_equal, bypassing, plain))


def test_the_check_sees_a_fault_in_a_large_box(target):
    lbm = load_built_in("lbm")
    flow = lbm.inputs(None, "channel", (150, 70, 60), steps=12, obstacle="sphere", boundary="inflow")
    result, expected = result_of(target, flow), lbm.reference(flow)
    assert result.probed.density.shape < result.final.density.shape
    assert lbm.check(result, expected, "float32") < 1e-5
    for fault in ({"viscosity": flow.viscosity * 1.01}, {"obstacle": None}, {"faces": ("wall",) * 6}):
        faulty = result_of(target, dataclasses.replace(flow, **fault))
        assert lbm.check(faulty, expected, "float32") > lbm.error_limit("float32")


@pytest.mark.parametrize(("storage", "most"), [("populations", 170), ("moments", 100)])
def test_memory_a_cell(storage, most):
    lbm = load_built_in("lbm")
    solve("cpu", size=4, steps=1)
    for size, flow in itertools.product([(256, 256, 256), (250, 300, 170)], ["taylor_green", "channel"]):
        problem = lbm.inputs(None, flow, size, obstacle="sphere" if flow == "channel" else None)
        box = lbm.box.Box(
            np, problem, lbm.choose(True, "regularised", 9, storage, None, "padded", "float32", 2), 2**40
        )
        arrays = [*box.states, box.codes, box.solid, box.start]
        assert sum(array.nbytes for array in arrays) / problem.cells <= most
