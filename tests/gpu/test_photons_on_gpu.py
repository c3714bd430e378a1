import itertools

import numpy as np
import pytest
from phantoms import GOLD, cluttered, job, part, run, scene, solve

SPECTRUM = [[20, 1], [60, 2], [81, 1], [300, 1]]
SCHEDULES = [("persistent", "soa"), *itertools.product(["buffer", "events"], ["soa", "aos"])]


@pytest.fixture(scope="module")
def problem():
    work = job(cluttered(7, spectrum=SPECTRUM), 3_000_001)
    return work, part().reference(work)


@pytest.mark.parametrize("lookup", ["direct", "binary", "linear"])
@pytest.mark.parametrize("constants", ["values", "pointers", "compiled"])
@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(("schedule", "layout"), SCHEDULES)
def test_every_variant_is_right_and_follows_the_cpus_histories(
    problem, schedule, layout, precision, constants, lookup
):
    """The streams are the same, so only a history that rounding sends another way differs."""
    work, expected = problem
    axes = {"schedule": schedule, "layout": layout, "constants": constants, "lookup": lookup}
    result = run(work, "gpu", precision=precision, buffer_size=100_003, **axes)
    assert part().check(result, expected) < 4.5
    on_cpu = run(work, precision=precision).energy
    assert np.abs(result.energy - on_cpu).sum() < 0.01 * on_cpu.sum()


@pytest.mark.parametrize(("schedule", "layout"), SCHEDULES)
@pytest.mark.parametrize("histories", [1, 33, 20_001])
def test_a_seed_gives_the_same_bits_for_any_block_and_buffer(schedule, layout, histories):
    work = job(cluttered(7, spectrum=SPECTRUM), histories)
    first, *others = (
        run(work, "gpu", schedule=schedule, layout=layout, block_size=block, buffer_size=buffer)
        for block, buffer in [(256, 4096), (32, 31), (96, 1000), (1024, 10**6)]
    )
    for other in others:
        np.testing.assert_array_equal(other[:2], first[:2])
        assert part("ledger").total(other.ledger) == part("ledger").total(first.ledger)


def test_five_billion_histories_in_one_voxel_are_all_counted():
    given = scene(
        np.zeros((1, 1, 1), np.uint8),
        100,
        [GOLD],
        energy_kev=10,
        half_tangents=[0, 0],
        position_mm=[50, 50, 50],
    )
    answer = solve(given, 5 * 10**9, "gpu")
    assert answer.energy.item() == answer.emitted.item() == 10_000
    assert answer.uncertainty.item() < 1e-8


def test_512_cubed_takes_under_4_gb_for_any_histories():
    import cupy

    pool, given, held = cupy.get_default_memory_pool(), scene(np.zeros((512,) * 3, np.uint8), 0.5), []
    for histories in (10**6, 10**9):
        pool.free_all_blocks()
        before, call = pool.total_bytes(), part().cuda(job(given, histories)).call
        call()
        held.append(pool.total_bytes() - before)
        del call
    assert held[0] == held[1] < 4e9
