import numpy as np
import pytest
from synthetic import GPU, noisy, results_of, told

from kernelsweep.analysis.winners import winners
from kernelsweep.measure.rematch import BUDGET_SECONDS, MOST_ROUNDS, judge, play

NOISES = {
    "normal": lambda rng, shape: rng.normal(0, 0.02, shape),
    "stalls": lambda rng, shape: rng.normal(0, 0.02, shape) + 0.5 * (rng.random(shape) < 0.1),
    "drift": lambda rng, shape: rng.normal(0, 0.02, shape) + np.cumsum(rng.normal(0, 0.1, shape[1])),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("leaders", "rounds"), [(2, 5), (2, 20), (8, 5), (8, 12)])
def test_identical_leaders_tie_19_times_in_20(noise, leaders, rounds):
    rng = np.random.default_rng(1)
    outcomes = [judge(np.exp(NOISES[noise](rng, (leaders, rounds)))) for _ in range(600)]
    assert np.mean([np.ptp(each.levels) <= each.reach for each in outcomes]) >= 0.95


@pytest.mark.parametrize("noise", [0.003, 0.01, 0.03])
def test_stopping_when_it_looks_precise_does_not_split_twins(noise):
    rng = np.random.default_rng(2)
    turns = [lambda: noisy(1, rng, noise)] * 2
    outcomes = [judge(play(turns, 60, clock=lambda: 0)) for _ in range(200)]
    assert np.mean([np.ptp(each.levels) <= each.reach for each in outcomes]) >= 0.95


def test_a_real_gap_of_2_percent_is_found_under_drift():
    rng = np.random.default_rng(3)
    for _ in range(50):
        drift = np.cumsum(rng.normal(0, 0.05, 10))
        outcome = judge(np.exp(rng.normal(0, 0.003, (2, 10)) + drift) * [[1], [1.02]])
        assert outcome.levels[1] - outcome.levels[0] > outcome.reach


def test_rounds_end_on_precision_on_the_budget_or_on_the_limit():
    rng, now = np.random.default_rng(0), [0]

    def rounds(noise, cost, limit=60):
        def turn():
            now[0] += cost
            return noisy(1, rng, noise)

        return len(play([turn, turn], limit, lambda: now[0])[0])

    assert [rounds(0, 0), rounds(0.2, 0), rounds(0.2, BUDGET_SECONDS / 15)] == [5, MOST_ROUNDS, 8]
    with pytest.raises(TimeoutError, match="2 rounds"):
        rounds(0, 20)


def test_the_rematch_overrules_a_lucky_first_time():
    rng = np.random.default_rng(0)
    times = {"lucky": (0.97, 1.03), "true": (1.01, 1), "twin": (1.02, 1)}
    points = [
        ({"way": way}, first, GPU | {"rounds": noisy(true, rng, 0.002, 8)})
        for way, (first, true) in times.items()
    ]
    (entry,) = winners(results_of([*points, ({"way": "slow"}, 2, GPU)]))["best"]
    assert {entry["settings"]["way"], *(tie["way"] for tie in entry["ties"])} == {"true", "twin"}
    assert entry["rematch_seconds"] == pytest.approx(1, abs=0.005)
    assert "Timed again side by side, it ties with way=t" in told(points)


@pytest.mark.parametrize("seed", range(5))
def test_300_identical_variants_with_3_percent_of_noise_show_nothing(seed):
    rng = np.random.default_rng(seed)
    first = sorted(noisy(1, rng, 0.03, 300))
    points = [
        (
            {"a": int(i) % 10, "b": int(i) // 10},
            seconds,
            {"rounds": noisy(1, rng, 0.03, 6)} if rank < 8 else {},
        )
        for rank, (i, seconds) in enumerate(zip(rng.permutation(300), first, strict=True))
    ]
    text = told(points, defaults={"cpu": {"a": 0, "b": 0}})
    assert "No difference comes from" in text
    assert not [claim for claim in ("matters", "as fast as", "minimum", "knee", "though") if claim in text]


def test_a_tie_without_a_rematch_says_so():
    points = [({"a": 1}, 1, {"rematch_message": "its job ran on Other"}), ({"a": 2}, 1.01)]
    assert "They were not timed side by side" in told(points)
    assert "Timing the leaders on cpu again was called off, as its job ran on Other" in told(points)


def test_a_gpu_timers_step_is_no_difference():
    assert results_of([({"a": 1}, 2.0e-6, GPU), ({"a": 2}, 2.2e-6, GPU)]).contests[0].ties
    assert not results_of([({"a": 1}, 2.0e-3, GPU), ({"a": 2}, 2.2e-3, GPU)]).contests[0].ties


def test_a_variant_too_slow_for_the_rematch_is_no_tie_however_noisy_the_machine():
    rounds = [{"rounds": [0.7, 1.4, 1, 0.8, 1.3]}, {"rounds": [1.4, 0.7, 1, 1.3, 0.8]}]
    points = [({"a": 0}, 1, rounds[0]), ({"a": 1}, 1, rounds[1]), ({"a": 2}, 2.1, {"seconds_low": 1.7})]
    assert [row["a"] for row in results_of(points).contests[0].ties] == [1]
