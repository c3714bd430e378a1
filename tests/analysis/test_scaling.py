import numpy as np
import pytest
from synthetic import GPU, noisy, results_of, told

from kernelsweep.analysis.parallel import scaling_table, series
from kernelsweep.analysis.powers import fit

SIZES = 2.0 ** np.arange(8, 27)


@pytest.mark.parametrize("exponent", [0, 1, 1.5, 3])
def test_a_pure_power_has_no_knee_and_its_interval_holds_the_exponent(exponent):
    rng = np.random.default_rng(0)
    fits = [fit(SIZES, noisy(SIZES**exponent, rng, 0.02, len(SIZES)), 0.02) for _ in range(60)]
    assert np.mean([abs(power.exponent - exponent) <= power.reach for power, *_ in fits]) >= 0.93
    assert sum(bool(knees) for _, knees, _ in fits) <= 1
    assert np.median([power.reach for power, *_ in fits]) < 0.01


@pytest.mark.parametrize("sizes", [SIZES, SIZES[::2], np.geomspace(2**8, 2**26, 5000)])
def test_a_fixed_cost_makes_one_knee(sizes):
    power, (knee,), _ = fit(sizes, 1 + sizes / 1e5, 0.005)
    assert knee.at == pytest.approx(1e5, rel=0.4)
    assert (knee.before.exponent, power.exponent) == pytest.approx((0, 1), abs=0.04)


def test_a_cache_makes_a_step_and_a_stray_point_makes_nothing():
    power, (knee,), _ = fit(SIZES, SIZES * np.where(SIZES > 2**18, 3, 1), 0.005)
    assert (knee.bends, knee.step, power.exponent) == (False, pytest.approx(3), pytest.approx(1))
    assert 2**18 < knee.at < 2**19
    assert fit(SIZES, SIZES * np.where(SIZES == 2**18, 1.6, 1), 0.005)[1] == []


def stream(size, seconds):
    work = {"work_items": size, "work_bytes": 8 * size, "throughput": size / seconds, "work_unit": "cells"}
    return {"size": size}, seconds, GPU | work | {"launch_waves": size / 95e3 * 0.95}


def test_knees_stand_beside_the_cache_and_the_full_device():
    text = told([stream(int(n), 1e-5 * max(1, n / 1e5)) for n in SIZES])
    assert "grows with size to the power 1.00 ± 0.01" in text
    assert "A knee at size ≈ 100,000 takes the exponent from 0.00 to 1.00" in text
    assert (
        "the device fills at size ≈ 95,000 and the data passes the L2 cache's 40.0 MB at size ≈ 5,000,000"
        in text
    )
    assert "peaks" not in text


def test_a_value_that_overtakes_another_for_good_is_named():
    def text(tree):
        times = {"direct": lambda n: 1e-9 * n**2, "tree": tree}
        return told(
            [({"size": n, "way": way}, times[way](n), GPU) for n in (100, 1000, 3000, 9000) for way in times]
        )

    assert "way=tree overtakes way=direct between size=1000 and size=3000." in text(lambda n: 2e-6 * n)
    assert "between size=100 and size=3000" in text(lambda n: 1e-6 * n)  # They tie at 1000.
    assert "overtakes" not in text(lambda n: 1e-9 * n**2 * (2 if n in (100, 3000) else 0.5))


def test_a_peak_of_throughput():
    text = told([stream(int(n), 1e-6 + 1e-11 * n * (3 if n > 5e6 else 1)) for n in SIZES])
    assert "Throughput peaks at size=2^22" in text


def test_a_vague_exponent_is_not_called_flat():
    times = {1: 1, 8: 12, 64: 35}
    text = told([({"size": n}, t, {"seconds_low": t / 2, "seconds_high": t * 2}) for n, t in times.items()])
    assert "too scattered to show a power of size from 1 to 64 (0.85 ±" in text and "no trend" not in text


def test_a_size_that_does_not_matter():
    assert "Time shows no trend with size" in (text := told([({"size": n}, 1) for n in range(1, 9)]))
    assert "with no knee" in text


def race(upload=2e-9, stall=0):
    """The GPU takes 10 µs at any size. The CPU takes 1 ns an item."""
    points = []
    for size in (10**power for power in range(2, 8)):
        points.append(({"size": size}, 1e-5, GPU | {"setup_seconds": upload * size}))
        points.append(({"size": size}, 1e-9 * size, {"setup_seconds": stall * (size == 100)}))
    return told(points, focus={"size": 10**6})


def test_break_even_alone_and_with_transfers():
    assert "100× faster (10.0 µs against 1.00 ms)" in (text := race())
    assert "2.01× slower (2.01 ms against 1.00 ms)" in text
    assert "for the kernel alone, gpu leads from size ≈ 10,000, by 1,000× at 10000000" in text
    assert "with set-up and transfers, cpu leads at every size, by 2.00×" in text
    assert "with set-up and transfers, gpu leads from size ≈ 1" in race(upload=1e-10)
    assert "with set-up and transfers, cpu leads at every size" in race(stall=1)


def test_two_equal_targets_have_no_break_even():
    points = [
        ({"size": n}, n * f, GPU | {"target": t}) for n in (1, 2, 4) for t, f in (("a", 1), ("b", 1.001))
    ]
    assert "the kernel alone on a is about as fast" in (text := told(points))
    assert "neither is clearly ahead anywhere" in text


def test_noise_in_the_upload_does_not_pick_a_slow_kernel():
    times = {"fast": (1, 110), "slow": (3, 100), "repacked": (0.5, 200)}
    points = [({"way": way}, seconds, {"setup_seconds": setup}) for way, (seconds, setup) in times.items()]
    (contest,) = results_of(points).contests
    assert (contest.best["way"], contest.best_end_to_end["way"]) == ("repacked", "fast")


def amdahl(size, count):
    return size * (0.1 + 0.9 / count)


def test_strong_scaling_takes_the_best_variant_at_each_count():
    points = [({"threads": n, "way": way}, way * amdahl(3600, n)) for n in (1, 2, 4, 8) for way in (1, 2)]
    results = results_of(points)
    table = scaling_table(results, series(results))
    assert (set(table.scaling), set(table.way), list(table.ideal_speedup)) == ({"strong"}, {1}, [1, 2, 4, 8])
    assert list(table.speedup) == pytest.approx([1 / amdahl(1, n) for n in (1, 2, 4, 8)])
    assert list(table.device_hours) == pytest.approx([1, 1.1, 1.3, 1.7])
    assert list(table.efficiency) == pytest.approx(1 / table.device_hours)
    assert "a speed-up of 4.71× where 8.00× is ideal, an efficiency of 59%" in (text := told(points))
    assert "1.70× the core-hours. Efficiency stays above 80% up to 2." in text


def test_gpu_hours_count_every_node():
    results = results_of([({"gpus": 4, "nodes": n}, 3600 / n, GPU) for n in (2, 4)])
    (found,) = series(results)
    assert [(step.speedup, step.device_hours) for step in found.steps] == [(1, 4), (2, 4)]


@pytest.mark.parametrize("derived", [{}, {"size": ["gpus"]}])
def test_weak_scaling_follows_the_work_of_a_rounded_side(derived):
    sides = {n: round(100 * n ** (1 / 3)) for n in (1, 2, 4, 8)}
    points = [
        ({"size": side, "gpus": n}, side**3 / n * (1 + 0.05 * (n - 1)), GPU | {"work_items": side**3})
        for n, side in sides.items()
    ]
    (found,) = series(results_of(points, derived_from=derived))
    assert found.kind == "weak"
    assert [step.efficiency for step in found.steps] == pytest.approx([1, 1 / 1.05, 1 / 1.15, 1 / 1.35])
    assert "to the power" not in told(points, derived_from=derived)


def test_a_full_grid_holds_both_kinds():
    results = results_of([({"size": s, "threads": n}, amdahl(s, n)) for s in (1, 2, 4) for n in (1, 2, 4)])
    assert sorted((each.kind, len(each.steps)) for each in series(results)) == [
        *[("strong", 3)] * 3,
        *[("weak", 2), ("weak", 2), ("weak", 3)],
    ]


def test_work_that_follows_the_count_is_weak_scaling_without_derive():
    (found,) = series(results_of([({"threads": n}, 1, {"work_items": 100 * n}) for n in (1, 2, 4)]))
    assert (found.kind, found.steps[-1].efficiency) == ("weak", 1)


def test_undeclared_work_is_assumed_only_for_a_problem_that_grows():
    derived = {"derived_from": {"size": ["threads"]}}
    assert series(results_of([({"size": 64 // n, "threads": n}, 1 / n) for n in (1, 2, 4)], **derived)) == []
    points = [({"size": n, "threads": n}, 1, {"work_items": 8 - 2 * n}) for n in (1, 2, 4)]
    assert "so it is taken to grow as the threads do" in told(points, **derived)


def test_core_hours_count_the_cores_of_every_node():
    (found,) = series(results_of([({"nodes": n}, 3600 / n, {"cpu_cores": 64}) for n in (1, 2)]))
    assert [step.device_hours for step in found.steps] == [64, 64]


def test_a_winner_that_fails_at_the_last_size_makes_no_new_power():
    points = [({"size": 2**p, "way": "slow"}, 20 * 2**p) for p in range(8)]
    points += [
        ({"size": 2**p, "way": "fast"}, 2**p, {"status": "invalid"} if p == 7 else {}) for p in range(8)
    ]
    assert "to the power 1.00" in (text := told(points))
    assert (
        "The time at 128 is 20.0× above that line. At 128, the variant that wins beside it does not" in text
    )


def test_a_lead_within_the_noise_is_level_and_the_fastest_target_meets_the_others():
    speeds = {"old": [1.001, 1.001, 1.001, 5], "slow": [9] * 4, "new": [1] * 4}
    points = [
        ({"size": n + 1}, t, GPU | {"target": name})
        for name, own in speeds.items()
        for n, t in enumerate(own)
    ]
    assert "new with old: for the kernel alone, new leads from size=4, and is level below" in (
        text := told(points)
    )
    assert "new with slow" in text
