import pytest
from helpers import KERNELS, Project

KERNEL = KERNELS / "gpu_habits.py"

# The timer with a warm cache, and with a cold one.
TIMED = dict.fromkeys(["cupy", "reset", "stateful"], ("graph", "events")) | {"twice": ("graph", "graph")}
TIMED |= dict.fromkeys(["numba", "mixed", "allocates"], ("events", "events"))
TIMED |= dict.fromkeys(["synchronises", "own_stream"], ("host", "host"))
FAULTS = {"drifts": "wrong", "writes_nothing": "wrong", "huge_block": "invalid"}
FAULTS |= {"huge_array": "out_of_memory", "illegal_access": "crashed", "hangs": "timeout"}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("habits"))
    project.write(
        "study.yaml",
        f"""
        studies:
          s: {{kernel: {KERNEL}, grid: {{habit: {[*TIMED, *FAULTS]}}}, measure: {{timeout: 8}}}}
          warm: {{kernel: {KERNEL}, grid: {{habit: {[*TIMED]}}}, measure: {{cache: warm}}}}
        """,
    )
    project.run("datasets")
    return project


@pytest.fixture
def rows(swept):
    return swept.rows("habit")


@pytest.mark.parametrize("habit", TIMED)
def test_each_call_gets_a_timer_that_sees_all_its_work(swept, habit):
    both = [swept.rows("habit", study=study).loc[habit] for study in ("warm", "s")]
    assert [(row.status, row.message, row.timer) for row in both] == [
        ("ok", "", timer) for timer in TIMED[habit]
    ]


@pytest.mark.parametrize("habit", FAULTS)
def test_a_fault_costs_one_point(rows, habit):
    assert rows.status[habit] == FAULTS[habit], rows.message[habit]


def test_a_plain_numba_kernel_has_resources(rows):
    row = rows.loc["numba"]
    assert row.registers > 0
    assert row.local_bytes == 0
    assert 0 < row.occupancy <= 1


def test_the_device_is_described(rows):
    row = rows.loc["cupy"]
    assert row.device.startswith(("NVIDIA", "Tesla", "Quadro"))
    assert min(row.sm_clock, row.ceiling_read, row.ceiling_copy, row.ceiling_float32, row.ceiling_float64) > 0
