import shutil
import time

import psutil
import pytest
from helpers import ROOT

from kernelsweep.store import index

KERNEL = """
import os, pathlib, time
import {helper}

def inputs(rng, size: int = 1):
    return rng.random(size)

def reference(x):
    return 2 * x

def cpu(x, variant: int = 0):
    with open(os.environ["CALLS"], "a") as calls:
        print("{helper}", variant, file=calls)
    folder = pathlib.Path(os.environ["CALLS"]).parent
    assert not (folder / f"fail{{variant}}").exists()
    while (folder / "stall").exists() and len((folder / "calls").read_text().splitlines()) > 2:
        time.sleep(0.1)
    return lambda: {helper}.FACTOR * x
"""


@pytest.fixture
def lab(project):
    project.environment["CALLS"] = str(project.folder / "calls")
    for name in "ab":
        project.write(f"kernels/{name}.py", KERNEL.format(helper=f"_{name}"))
        project.write(f"kernels/_{name}.py", "FACTOR = 2")
    configure(project, [1, 2])
    return project


def configure(project, variants, other=""):
    study = f"{{kernel: a, grid: {{variant: {variants}}}, measure: {{cache: warm, leaders: 0}}}}"
    project.write("study.yaml", f"studies: {{s: {study}, {other}}}")


def measured(project):
    """The points that were set up since the last look."""
    calls = project.folder / "calls"
    lines = sorted(calls.read_text().splitlines()) if calls.exists() else []
    calls.unlink(missing_ok=True)
    return lines


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_only_what_changed_is_measured(lab):
    other = "t: {kernel: b, measure: {cache: warm}}"
    configure(lab, [1, 2], other)
    assert "s: 2 points, 0 stored, 2 to measure in 1 job" in lab.run("-n")
    assert not (lab.folder / "results").exists()
    lab.run()
    assert measured(lab) == ["_a 1", "_a 2", "_b 0"]

    before = stamps(lab.folder / "results")
    assert "Nothing to be done" in (output := lab.run())
    assert "results/s/report.html" in output
    shutil.rmtree(lab.folder / ".snakemake")
    lab.run()
    assert (stamps(lab.folder / "results"), measured(lab)) == (before, [])

    shutil.rmtree(lab.folder / "results/s/figures")
    lab.run()
    assert (lab.folder / "results/s/figures/costs.svg").exists()

    configure(lab, [1, 2, 345], other)
    assert "s: 3 points, 2 stored, 1 to measure" in lab.run()
    assert measured(lab) == ["_a 345"]
    assert "variant = 345" in (lab.folder / "results/s/report.html").read_text()

    configure(lab, [1, 2], other)
    lab.run()
    assert (measured(lab), lab.dataset().variant.values.tolist()) == ([], [1, 2])
    assert "variant = 345" not in (lab.folder / "results/s/report.html").read_text()

    lab.write("kernels/_b.py", "FACTOR = 3")
    lab.run("datasets")
    assert (measured(lab), lab.dataset("t").status.values.tolist()) == (["_b 0"], ["wrong"])
    assert not (lab.folder / "results/t/report.html").exists()

    lab.write("kernels/_b.py", "FACTOR = 2")
    configure(lab, [1, 2, 345], other)
    lab.run()
    assert (measured(lab), lab.dataset("t").status.values.tolist()) == ([], ["ok"])


def test_retry_tag_and_study(lab):
    configure(lab, [1, 2], "t: {kernel: b}")
    blocker = lab.write("fail2", "")
    lab.run("datasets", "--config", "study=s")
    assert (measured(lab), lab.dataset().status.values.tolist()) == (["_a 1", "_a 2"], ["ok", "failed"])
    first = stamps(lab.folder / "results/s/store")
    blocker.unlink()
    lab.run("datasets", "--config", "study=s", "retry=failed")
    assert (measured(lab), lab.dataset().status.values.tolist()) == (["_a 2"], ["ok", "ok"])
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in first.items() if path.suffix == ".nc")
    assert "2 stored, 2 to measure" in lab.run("-n", "--config", "retry=all")

    lab.run("datasets", "--config", "study=s", "tag=1.10")
    assert (measured(lab), lab.dataset("1.10/s").sizes["point"]) == (["_a 1", "_a 2"], 2)
    for option, message in [
        ("stdy=s", "Did you mean 'study'"),
        ("tag=../x", "cannot be a name"),
        ("tag=s", "study's"),
    ]:
        assert message in lab.run("-n", "--config", option, code=1)


def test_a_killed_run_keeps_its_points_and_its_worker_dies(lab):
    configure(lab, [1, 2, 3, 4])
    stall, calls = lab.write("stall", ""), lab.write("calls", "")
    run = lab.start("kernelsweep", "run", "study.yaml", "datasets")
    while len(calls.read_text().splitlines()) < 3:
        assert run.poll() is None
        time.sleep(0.1)
    family = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]
    (worker,) = [process for process in family if "kernelsweep.measure.worker" in process.cmdline()]
    for process in family:
        if process != worker:
            process.kill()
    run.communicate()
    for _ in range(100):
        if not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE:
            break
        time.sleep(0.1)
    else:
        pytest.fail("the worker outlived its job")
    assert len(index.newest(lab.folder / "results/s/store")) == 2

    stall.unlink()
    measured(lab)
    lab.run("datasets")
    assert (len(measured(lab)), lab.dataset().status.values.tolist()) == (2, ["ok"] * 4)


def test_a_missing_gpu_fails_its_job_and_stores_nothing(project):
    project.environment["CUDA_VISIBLE_DEVICES"] = ""
    project.write("study.yaml", "studies: {s: {kernel: volume, targets: [gpu, cpu], grid: {size: 10}}}")
    output = project.run(code=1)
    assert "no usable GPU" in output or "needs the package" in output
    assert dict(project.rows("target").status) == {"gpu": "pending", "cpu": "ok"}
    assert "1 ok, 1 pending" in (project.folder / "results/s/report.html").read_text()
    assert "2 points, 1 stored, 1 to measure" in project.run("-n")


def test_plain_snakemake_takes_the_default_config_or_another(lab):
    lab.write("config/config.yaml", "studies: {usual: {kernel: b}}")
    command = ["snakemake", "--snakefile", ROOT / "Snakefile"]
    assert "usual: 1 point" in lab.command(*command, "-n")
    output = lab.command(*command, "datasets", "--cores", "1", "--configfile", "study.yaml")
    assert "usual" not in output
    assert lab.dataset().device.values[0].endswith(", 1 thread")
    lab.write("study.yaml", "studies: {s: {kernel: a, grid: {varient: 1}}}")
    assert "Did you mean 'variant'" in lab.command(*command, "-n", "--configfile", "study.yaml", code=1)


def test_an_input_file_edited_under_a_job_is_not_mislabelled(project):
    project.write("data.txt", "1")
    project.write(
        "k.py",
        """
        from pathlib import Path
        def inputs(rng, table: Path):
            table.write_text("2")
            return float(table.read_text())
        def cpu(x):
            return lambda: x
        """,
    )
    project.write("study.yaml", "studies: {s: {kernel: k.py, grid: {table: data.txt}}}")
    assert "changed after this job was planned" in project.run("datasets", code=1)
    assert project.dataset().status.values.tolist() == ["pending"]
    project.run("datasets")
    assert project.dataset().status.values.tolist() == ["unchecked"]


@pytest.mark.parametrize("indent", ["", "    "])
def test_the_users_own_package_elsewhere_counts(project, indent):
    project.environment["PYTHONPATH"] = str(project.folder / "lib")
    project.write("lib/mine/__init__.py", "from .part import VALUE")
    project.write("lib/mine/part.py", "VALUE = 1")
    head = "def inputs(rng): ...\ndef reference(x): return 1\ndef cpu(x):\n"
    body = "    return lambda: mine.VALUE\n"
    project.write(
        "kernels/k.py", f"{head}    import mine\n{body}" if indent else f"import mine\n{head}{body}"
    )
    project.write("study.yaml", "studies: {s: {kernel: k}}")
    assert "source: k.py, mine/__init__.py and mine/part.py" in project.run("datasets")
    project.write("lib/mine/part.py", "VALUE = 22")
    assert "1 wrong" in project.run("datasets")
