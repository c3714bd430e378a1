"""Broken, busy and differing GPUs. The driver and NVML are stand-ins, and the kernel is a script."""

import json

import pytest
from helpers import ROOT

from kernelsweep.files import write_json

SOUND = {"name": "Card A", "driver": "580.1", "broken": False, "ecc": 0, "neighbour": "", "load": 0}
PROGRAM = """#!/bin/sh
if [ $1 = 2 ] && [ -e $DESK/held ]; then
  rm $DESK/held
  cat $DESK/afterwards.json > $DESK/scratch && mv $DESK/scratch $DESK/gpu.json
fi
grep -q -e '"broken": true' -e '"ecc": 1' $DESK/gpu.json && exit 1
grep -q '"load": 99' $DESK/gpu.json && echo took 99 || echo took $1
"""


@pytest.fixture
def lab(laptop):
    laptop.environment["PYTHONPATH"] = str(ROOT / "tests/stand_ins/gpu")
    del laptop.environment["KERNELSWEEP_SHARE_GPU"]
    laptop.write("p.sh", PROGRAM).chmod(0o755)
    laptop.write(
        "p.yaml",
        "{backend: cuda, tuning: {n: 1}, run: './p.sh {n}', time: {pattern: 'took {number}', unit: s}}",
    )
    for name in ("Card-A", "Card-B"):
        laptop.write(f"results/.work/ceilings/{name}.json", '{"ceiling_read": 1e12}')
    fit(laptop, [1, 2, 3])
    return laptop


def fit(lab, values=None, **changes):
    write_json(lab.desk / "gpu.json", SOUND | changes)
    if values:
        study = f"{{kernel: p.yaml, targets: gpu, grid: {{n: {values}}}, measure: {{leaders: 0}}}}"
        lab.write("study.yaml", f"studies: {{s: {study}}}")


def change_within_a_point(lab, **changes):
    write_json(lab.desk / "afterwards.json", SOUND | changes)
    (lab.desk / "held").touch()


def only_true_times(lab):
    rows = lab.rows("n")
    assert set(rows.status) <= {"unchecked", "pending"}
    assert all(row.seconds == n for n, row in rows.iterrows() if row.status != "pending")
    return rows.status


def test_a_broken_gpu_stores_nothing(lab):
    fit(lab, broken=True)
    assert "error 719" in lab.sweep(code=1)
    assert lab.stored() == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"broken": True}, "error 719"),
        ({"ecc": 1}, "uncorrectable error"),
        ({"neighbour": "python", "load": 99}, "another process is using the GPU"),
    ],
)
def test_what_befalls_the_gpu_within_a_point_is_not_stored(lab, change, message):
    change_within_a_point(lab, **change)
    assert message in lab.sweep(code=1)
    assert only_true_times(lab)[2] == "pending"
    fit(lab)
    lab.sweep()
    assert set(only_true_times(lab)) == {"unchecked"}


@pytest.mark.parametrize(("neighbour", "load"), [("python", 0), ("/usr/bin/nvidia-cuda-mps-server", 50)])
def test_an_idle_neighbour_and_mps_are_no_obstacle(lab, neighbour, load):
    fit(lab, neighbour=neighbour, load=load)
    lab.sweep()
    assert set(only_true_times(lab)) == {"unchecked"}


@pytest.mark.parametrize(
    ("change", "finding", "outdated"),
    [
        ({"name": "Card B"}, "more than one device model", [False, False]),
        ({"driver": "590.2"}, "Card A under driver 590.2", [True, False]),
    ],
)
def test_models_and_drivers_are_kept_apart(lab, change, finding, outdated):
    lab.sweep()
    fit(lab, [1, 2, 3, 4, 5], **change)
    lab.sweep(target="all")
    assert finding in (lab.folder / "results/s/report.html").read_text()
    best = json.loads((lab.folder / "results/s/best.json").read_text())["best"]
    assert [(each["settings"]["n"], each["outdated"]) for each in best] == list(
        zip([1, 4], outdated, strict=True)
    )
