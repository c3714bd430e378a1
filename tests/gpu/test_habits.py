import pytest
from helpers import KERNELS, Project

KERNEL = KERNELS / "gpu_habits.py"

# The timer with a warm cache, and with a cold one.
TIMED = dict.fromkeys(["cupy", "reset", "stateful"], ("graph", "events")) | {"twice": ("graph", "graph")}
TIMED |= dict.fromkeys(["numba", "mixed", "allocates"], ("events", "events"))
TIMED |= dict.fromkeys(["own_stream", "beside"], ("all_streams", "all_streams"))
TIMED |= {"synchronises": ("host", "host")}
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


def test_work_on_other_streams_is_in_the_time(rows):
    assert rows.seconds["own_stream"] == pytest.approx(rows.seconds["cupy"], rel=0.1)
    assert rows.seconds["beside"] > 1.3 * rows.seconds["cupy"]


def test_pytorch_is_checked_and_timed(project):
    pytest.importorskip("torch")
    timers = dict.fromkeys(["out", "allocates", "in_place", "bfloat16", "gradient", "product"], "events")
    timers |= {"synchronises": "host", "own_stream": "all_streams", "writes_nothing": ""}
    grid = f"{{size: [2**16, 2**25], habit: {[*timers]}}}"
    project.write("study.yaml", f"studies: {{s: {{kernel: {KERNELS}/torch_habits.py, grid: {grid}}}}}")
    project.run("datasets")
    rows = project.rows("size", "habit")
    assert {habit: row.timer for habit, row in rows.loc[2**25].iterrows()} == timers, set(rows.message)
    assert set(rows.status.drop("writes_nothing", level="habit")) == {"ok"}
    assert set(rows.status[:, "writes_nothing"]) == {"wrong"}
    assert rows.footprint_bytes[2**25, "out"] >= 2 * 4 * 2**25


def test_the_device_is_described(rows):
    row = rows.loc["cupy"]
    assert row.device.startswith(("NVIDIA", "Tesla", "Quadro"))
    assert min(row.sm_clock, row.ceiling_read, row.ceiling_copy, row.ceiling_float32, row.ceiling_float64) > 0
