import shutil

import pytest
from helpers import KERNELS


def test_counters_name_the_causes_that_the_kernel_has(project):
    if not shutil.which("ncu"):
        pytest.skip("needs Nsight Compute")
    grid = "{route: [direct, tiled], padding: [0, 1], label: [a, b]}"
    study = f"kernel: {KERNELS / 'gpu_causes.py'}, grid: {grid}, measure: {{counters: true}}"
    project.write("study.yaml", f"studies: {{s: {{{study}}}}}")
    told = project.run("datasets").splitlines()
    if any("not permitted" in line for line in told):
        pytest.skip("needs the permission to read counters")
    rows = project.rows("route", "padding").dropna(subset="counter_dram_bytes")
    assert rows.counter_dram_bytes.between(0.7 * rows.work_bytes, 3 * rows.work_bytes).all()
    assert rows.counter_active_lanes.between(31, 32).all()
    assert rows.counter_sectors_per_request["direct"].tolist()[0] == pytest.approx((4 + 32) / 2)
    assert rows.counter_sectors_per_request["tiled"].tolist()[0] == pytest.approx(4)
    findings = (project.folder / "results/s/findings.md").read_text().splitlines()
    for line in findings:
        direct = "route=direct" in line or line.startswith("- The default takes")
        assert ("bank conflicts" if direct else "scattered") not in line
    assert {cause for cause in ("scattered", "bank conflicts") for line in findings if cause in line} == {
        "scattered",
        "bank conflicts",
    }
    assert "Nothing to be done" in project.run("datasets")
