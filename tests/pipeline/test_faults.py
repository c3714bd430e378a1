import json
import shlex

import pytest
from helpers import KERNELS, Project

FAULTS = {
    "none": ("ok", ""),
    "reset": ("ok", ""),
    "stateful": ("ok", ""),
    "stages": ("ok", ""),
    "alters_inputs": ("ok", ""),
    "refuses": ("invalid", "not <b>today</b>"),
    "raises": ("failed", f'File "{KERNELS}/faults.py"'),
    "quits": ("failed", "SystemExit"),
    "wrong": ("wrong", "the error is 0.0005"),
    "nan": ("wrong", "NaN"),
    "shape": ("wrong", "(5000, 1)"),
    "returns_nothing": ("wrong", "must return"),
    "writes_nothing": ("wrong", ""),
    "drifts": ("wrong", "after timing"),
    "segfaults": ("crashed", "SIGSEGV"),
    "exits": ("crashed", "code 0"),
    "hangs": ("timeout", "4 s"),
    "huge_array": ("out_of_memory", "MemoryError"),
    "killed": ("out_of_memory", "SIGKILL"),
}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("faults"))
    project.write(
        "study.yaml",
        f"""
        studies:
          s:
            kernel: {KERNELS}/faults.py
            grid: [{{fault: {list(FAULTS)}}}, {{problem: [raises, segfaults], fault: [none, reset]}}]
            measure: {{timeout: 4, cache: warm}}
        """,
    )
    project.output = project.run()
    return project


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_costs_that_one_point(swept, fault):
    row = swept.rows("problem", "fault").loc["fine", fault]
    assert row.status == FAULTS[fault][0], row.message
    assert FAULTS[fault][1] in row.message
    assert (row.seconds > 0) == (row.status == "ok")


def test_a_fault_in_the_inputs_costs_that_problem(swept):
    rows = swept.rows("problem")
    assert (list(rows.status["raises"]), list(rows.status["segfaults"])) == (["failed"] * 2, ["crashed"] * 2)


def test_the_summary_counts_them_and_names_the_winner_and_the_report(swept):
    assert (
        "23 points: 5 ok, 6 wrong, 1 invalid, 4 failed, 4 crashed, 1 timeout, 2 out_of_memory" in swept.output
    )
    (best,) = json.loads((swept.folder / "results/s/best.json").read_text())["best"]
    assert f"fault={best['settings']['fault']}, in " in swept.output
    assert f"Report: {swept.folder}/results/s/report.html" in swept.output
    assert "not &lt;b&gt;today" in (swept.folder / "results/s/report.html").read_text()
    assert 'href="s/report.html"' in (swept.folder / "results/index.html").read_text()


def test_the_dataset_is_the_documented_one(swept):
    study = swept.dataset()
    assert study.attrs["format_version"] == 1
    assert set(study.dims) == {"point", "sample"}
    assert {"target", "problem", "fault"} <= set(study.coords)
    for name, variable in study.variables.items():
        assert variable.attrs["long_name"], name
        assert (variable.attrs | variable.encoding)["units"], name
    header = (swept.folder / "results/s/points.csv").read_text().partition("\n")[0]
    assert set(header.split(",")) == set(study.variables) - {"sample_seconds", "rematch_round_seconds"}
    assert study.measured_at.dtype.kind == "M"


def test_what_the_hooks_add(swept):
    row = swept.rows("problem", "fault").loc["fine", "stages"]
    assert row.seconds_low <= row.seconds <= row.seconds_high
    assert (row.throughput, row.bandwidth) == pytest.approx((5000 / row.seconds, 80_000 / row.seconds))
    assert min(row.stage_copy, row.stage_add, row.ceiling_read, row.ceiling_copy, row.ceiling_float64) > 0
    assert row.metric_largest == pytest.approx(2, abs=0.01)
    assert (row.timer, row.cache, swept.dataset().metric_largest.units) == ("host", "warm", "m")


@pytest.mark.parametrize("fault", ["raises", "segfaults", "hangs"])
def test_the_message_has_the_kernels_own_line(swept, fault):
    lines = (KERNELS / "faults.py").read_text().splitlines()
    number = next(i for i, line in enumerate(lines, 1) if f'"{fault}": lambda' in line)
    assert (
        f'File "{KERNELS}/faults.py", line {number}' in swept.rows("problem", "fault").message["fine", fault]
    )


@pytest.mark.parametrize("fault", ["raises", "wrong", "drifts"])
def test_a_failures_command_shows_it_again(swept, fault):
    row = swept.rows("problem", "fault").loc["fine", fault]
    assert row.message.partition(":")[0] in swept.command(*shlex.split(row.solve_command), code=1)
    assert row.solve_command in (swept.folder / "results/s/report.html").read_text()


def test_the_summary_has_a_message_in_full_and_its_command(swept):
    assert f"kernelsweep solve {KERNELS}/faults.py problem=" in swept.output
    assert f'File "{KERNELS}/faults.py"' in swept.output
