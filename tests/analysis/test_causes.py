import pytest
from synthetic import GPU, results_of, told

from kernelsweep.analysis.contrasts import worth_profiling

COMPILED = {"registers": 56, "local_bytes": 0, "spill_bytes": 0, "occupancy": 1, "launch_waves": 8}
COUNTED = {
    "counter_dram_bytes": 5e8,
    "counter_l2_hit_rate": 0.6,
    "counter_sectors": 1e7,
    "counter_sectors_per_request": 4,
    "counter_bank_conflicts": 10,
    "counter_instructions": 1e7,
    "counter_active_lanes": 32,
}
USUAL = GPU | COMPILED | {"work_bytes": 5e8, "sm_clock": 1800, "stage_sort": 4e-4, "stage_sum": 6e-4}


def why(slow, counters=COUNTED):
    """The reason given for a variant that takes 2 ms in place of 1."""
    usual = USUAL | counters
    text = told([({"way": "fast"}, 1e-3, usual), ({"way": "slow"}, 2e-3, usual | slow)])
    (line,) = [line for line in text.splitlines() if "as long as way=fast" in line or "accounts for" in line]
    return line.removeprefix("way=slow takes 2.00× as long as way=fast")


@pytest.mark.parametrize(
    ("slow", "reason"),
    [
        (
            {"local_bytes": 152},
            "an array is in local memory although nothing spills (152 B a thread against none)",
        ),
        ({"local_bytes": 280, "spill_bytes": 376}, "it spills registers (376 B a thread against none)"),
        ({"occupancy": 0.25}, "its occupancy is lower (25% against 100%)"),
        ({"launch_waves": 0.1}, "its blocks do not fill the device (0.1 waves against 8)"),
        ({"throttling": "power", "sm_clock": 1000}, "its clock was throttled (1,000 MHz against 1,800 MHz)"),
        ({"stage_sort": 1.4e-3}, "the time is lost in the stage sort (1.40 ms against 400 µs)"),
        (
            {"counter_sectors_per_request": 32, "counter_sectors": 8e7},
            "its accesses are scattered (32.0 sectors a request against 4.0)",
        ),
        ({"counter_bank_conflicts": 2e7}, "it has shared-memory bank conflicts (20.0 M against 10)"),
        ({"counter_active_lanes": 16}, "fewer of a warp's lanes are active (16.0 against 32.0)"),
        ({"counter_instructions": 2e7}, "it issues more instructions (20.0 M against 10.0 M)"),
        (
            {"counter_dram_bytes": 1e9, "counter_l2_hit_rate": 0.2},
            "it moves more DRAM bytes (1.00 GB against 500 MB) and it hits L2 less often (20% against 60%)",
        ),
    ],
)
def test_the_one_measurement_that_differs_is_the_cause(slow, reason):
    assert why(slow) == f": {reason}."


@pytest.mark.parametrize(
    "slow",
    [
        {},
        {"registers": 128},
        {"local_bytes": 8, "spill_bytes": 4},
        {"occupancy": 0.75},
        {"throttling": "power", "sm_clock": 1750},
        {"counter_sectors_per_request": 16},  # Wider loads: as many sectors in fewer requests.
        {"counter_bank_conflicts": 1000},
        {"counter_dram_bytes": 5.5e8},
        {"work_bytes": 1e9},  # The counters saw no such traffic.
    ],
)
def test_a_difference_that_cannot_account_for_the_gap_is_no_cause(slow):
    assert why(slow).startswith("No measurement here accounts for the time of way=slow (2.00×)")


@pytest.mark.parametrize(
    ("fast", "slow", "reason"),
    [
        (
            {"error_limit": 1e-2},
            {"error_limit": 1e-3},
            "it is held to a smaller error (1.0e-03 against 1.0e-02)",
        ),
        ({"error": 3e-3}, {"error": 2e-5}, "it is more exact (an error of 2.0e-05 against 3.0e-03)"),
        ({"error": 3e-3}, {"error": 0}, "it is more exact (an error of 0.0e+00 against 3.0e-03)"),
        ({"error": 3e-7}, {"error": 0}, "it spills registers (64 B a thread against none) and its occupancy"),
        ({"error": 1e-3}, {"error": 3e-4}, "it spills registers"),
    ],
)
def test_spills_are_not_blamed_for_what_exactness_costs(fast, slow, reason):
    assert why(slow | {"spill_bytes": 64, "occupancy": 0.25}, fast).startswith(f": {reason}")


def test_spills_are_told_from_a_neighbour_that_is_as_exact():
    points = [
        ({"bits": 32, "cap": 0}, 1, USUAL | {"error_limit": 1e-4}),
        ({"bits": 32, "cap": 40}, 1.1, USUAL | {"error_limit": 1e-4}),
        ({"bits": 64, "cap": 0}, 2, USUAL | {"error_limit": 1e-9}),
        ({"bits": 64, "cap": 40}, 6, USUAL | {"error_limit": 1e-9, "spill_bytes": 64, "local_bytes": 64}),
    ]
    assert "cap=40 takes 3.00× as long as cap=0: it spills registers" in told(points)


def test_at_the_ceiling_the_bytes_are_the_cause_and_not_the_occupancy():
    assert (
        why({"work_bytes": 1.9e9, "occupancy": 0.25}, {})
        == ": it must move more bytes (1.90 GB against 500 MB)."
    )


def test_missing_counters_are_said_and_the_rest_stands():
    lacking = USUAL | {"counter_message": "this user is not permitted"}
    text = told([({"a": 1}, 1, lacking), ({"a": 2}, 2, lacking | {"occupancy": 0.2})], counters=True)
    assert "Counters are missing: this user is not permitted." in text
    assert "its occupancy is lower" in text
    assert "spends 60% in sum and 40% in sort" in text


def test_the_best_the_baseline_and_the_contrasted_are_profiled():
    points = [({"a": a, "b": b}, (1 + a) * (1 + b / 10), GPU) for a in range(4) for b in range(4)]
    rows = worth_profiling(results_of(points, defaults={"gpu": {"a": 1, "b": 1}}), "gpu")
    assert [(row["a"], row["b"]) for row in rows] == [(0, 0), (1, 1), (3, 0), (0, 3)]
    assert len(worth_profiling(results_of(points, counters="all"), "gpu")) == 16


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        (
            {"work_bytes": 0.8e12, "work_flops": 1e12},
            "Memory binds: the fastest variant reaches 80% of the measured read",
        ),
        ({"work_bytes": 1e11, "work_flops": 9e12, "work_precision": "float64"}, "Arithmetic binds"),
        ({"work_bytes": 1e11, "work_flops": 9e12}, "No ceiling binds, and arithmetic is the nearer"),
        (
            {"work_bytes": 1e11, "launch_waves": 0.1},
            "10.0× from the roofline. Its blocks fill 10% of the device",
        ),
        ({"work_bytes": 3e12, "footprint_bytes": 1e6, "cache": "warm"}, "its data fits in the cache"),
        ({"work_bytes": 3e12}, "above the roofline"),
    ],
)
def test_which_ceiling_binds(work, expected):
    assert expected in told([({}, 1, GPU | work)])


def test_a_gpu_variant_on_the_hosts_clock_is_pointed_out():
    variants = [({"a": 1}, 1, GPU), ({"a": 2}, 2, GPU | {"timer": "host"})]
    assert "1 of 2 variants had the host's clock" in told(variants)


def test_without_declared_work_there_is_no_roofline():
    assert told([({}, 1, GPU)]) == "Fastest on gpu (Card): the only variant, in 1.00 s."


def test_several_gpus_have_several_ceilings():
    text = told([({"gpus": n}, 1 / n, GPU | {"work_bytes": 0.8e12}) for n in (1, 4)])
    assert "80% of the measured read ceiling (4.00 TB/s over 4 devices)" in text
