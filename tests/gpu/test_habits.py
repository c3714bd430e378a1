import pytest
from helpers import KERNELS, Project

TIMED = {"cupy": "graph", "reset": "graph", "stateful": "graph", "numba": "events", "mixed": "events"}
TIMED |= {"allocates": "events", "synchronises": "host", "own_stream": "host"}
FAULTS = {"drifts": "wrong", "writes_nothing": "wrong", "huge_block": "invalid"}
FAULTS |= {"huge_array": "out_of_memory", "illegal_access": "crashed", "hangs": "timeout"}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("habits"))
    study = f"kernel: {KERNELS}/gpu_habits.py, grid: {{habit: {[*TIMED, *FAULTS]}}}"
    project.write("study.yaml", f"studies: {{s: {{{study}, measure: {{timeout: 8}}}}}}")
    project.run("datasets")
    return project.rows("habit")


@pytest.mark.parametrize("habit", TIMED)
def test_each_call_gets_a_timer_that_sees_all_its_work(rows, habit):
    row = rows.loc[habit]
    assert (row.status, row.message, row.timer) == ("ok", "", TIMED[habit])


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
