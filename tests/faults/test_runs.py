"""What happens to Snakemake and its folder while jobs run."""

import os
import shutil
import signal
import time

import psutil
import pytest
from helpers import kill_jobs
from lab import wait_for


def status(lab):
    heading, row, *notes = lab.command("kernelsweep", "status").splitlines()
    counts = dict(zip(heading.split()[1:], map(int, row.split()[1:]), strict=True))
    return {name: count for name, count in counts.items() if count}, "\n".join(notes)


@pytest.mark.parametrize("blow", [signal.SIGHUP, signal.SIGKILL], ids=lambda blow: blow.name)
def test_the_next_run_waits_for_a_dead_runs_job(login_node, blow):
    run = login_node.hold()
    [job] = login_node.queue()
    os.killpg(run.pid, blow)
    run.wait()
    shutil.rmtree(login_node.folder / ".snakemake")
    counts, notes = status(login_node)
    assert (counts, f"{job} (running)" in notes) == ({"points": 5, "stored": 2, "running": 3}, True)
    assert f"scancel {job}" in login_node.run(code=1)

    login_node.configure(points=7, measure="shard_size: 3")
    rerun = login_node.begin()
    wait_for(lambda: {5, 6} <= login_node.calls().keys())
    login_node.release()
    assert f"waited for, and not submitted again: {job} (running)" in login_node.end(rerun)
    login_node.check(again=())
    [new] = [each for each in map(int, login_node.queue(states="all")) if each > int(job)]
    assert login_node.dataset().metric_job.values.tolist() == [int(job)] * 5 + [new] * 2


def test_ctrl_c_cancels_the_jobs(login_node):
    run = login_node.hold()
    os.killpg(run.pid, signal.SIGINT)
    output, _ = run.communicate(timeout=60)
    assert "Traceback" not in output
    wait_for(lambda: not login_node.queue(), 20)
    login_node.release()
    login_node.sweep()
    login_node.check()


def test_a_second_run_is_refused_a_study_but_may_have_another(login_node):
    run = login_node.hold()
    assert f"another run has s: process {run.pid}" in login_node.sweep(code=1)
    login_node.write("other.yaml", "studies: {t: {kernel: volume, targets: cpu, grid: {size: 8}}}")
    login_node.command("kernelsweep", "run", "other.yaml", "datasets", *login_node.options)
    shutil.rmtree(login_node.folder / ".snakemake")
    login_node.release()
    login_node.end(run)
    login_node.check(again=())
    assert login_node.dataset("t").status.values.tolist() == ["ok"]


def test_a_killed_local_run_takes_its_job_along(laptop):
    run = laptop.hold()
    assert status(laptop)[0] == {"points": 5, "stored": 2, "running": 3}
    run.kill()
    wait_for(lambda: not psutil.pid_exists(laptop.worker), 20)
    assert status(laptop)[0] == {"points": 5, "stored": 2, "pending": 3}
    laptop.release()
    laptop.sweep()
    laptop.check()


def test_a_folder_that_is_moved_under_a_job_goes_on_in_its_new_place(login_node):
    run = login_node.hold()
    login_node.folder = login_node.folder.rename(login_node.folder.with_name("déplacé"))
    run.communicate(timeout=120)
    login_node.release()
    assert "2 stored" in login_node.sweep()
    login_node.check()
    login_node.folder = login_node.folder.rename(login_node.folder.with_name("again"))
    assert "Nothing to be done" in login_node.sweep()


def test_status_counts_failures_and_needs_a_study(laptop):
    assert "no study has been run" in laptop.command("kernelsweep", "status", code=1)
    kernel = laptop.folder / "k.py"
    kernel.write_text(kernel.read_text().replace("lambda: 2 * x", "lambda: 2 * x + (x == 3)"))
    laptop.sweep()
    assert status(laptop) == ({"points": 5, "stored": 4, "failed": 1}, "\ns: 1 wrong")


def test_a_retry_replaces_what_a_dead_runs_job_had_stored(login_node):
    run = login_node.hold()
    os.killpg(run.pid, signal.SIGKILL)
    login_node.options += ["--config", "retry=all"]
    rerun = login_node.begin()
    wait_for((login_node.store / "retry.json").exists)
    login_node.release()
    login_node.end(rerun)
    assert login_node.calls() == {0: 2, 1: 2, 2: 1, 3: 1, 4: 1}


def test_a_retry_that_was_killed_or_damaged_is_finished_by_a_plain_run(laptop):
    laptop.sweep()
    first, files = laptop.dataset().measured_at.values, set(laptop.store.glob("*.nc"))
    laptop.options = ["--config", "retry=all"]
    run = laptop.hold()
    kill_jobs(run)
    assert "2 ok, 3 pending" in laptop.end(run, code=1)
    laptop.release()
    laptop.options = []
    assert "an earlier `retry` has 3 points left" in laptop.sweep()
    [path] = set(laptop.store.glob("*.nc")) - files
    os.truncate(path, 1000)
    assert "2 stored, 3 to measure" in laptop.sweep()
    assert (laptop.dataset().measured_at.values > first).all()
    assert "Nothing to be done" in laptop.sweep()


def test_a_dead_runs_job_that_can_never_start_is_not_waited_for(login_node):
    login_node.configure("slurm_partition: short")
    login_node.options[-1] = "60"
    run = login_node.begin()
    wait_for(login_node.queue)
    os.killpg(run.pid, signal.SIGKILL)
    login_node.options[-1] = "1"
    login_node.configure()
    login_node.sweep()
    login_node.check(again=())


def test_ctrl_c_also_cancels_a_dead_runs_job(login_node):
    os.killpg(login_node.hold().pid, signal.SIGKILL)
    (login_node.store / "manifest.json").unlink()
    rerun = login_node.begin()
    wait_for((login_node.store / "manifest.json").exists)
    time.sleep(2)
    os.killpg(rerun.pid, signal.SIGINT)
    wait_for(lambda: not login_node.queue(), 30)
    assert login_node.calls().total() == 3


def test_a_search_with_a_larger_budget_waits_for_a_dead_runs_job(login_node):
    def configure(budget):
        grid = "{n: 2, v: [1, 2, 3, 4, 5]}"
        study = f"{{kernel: k.py, grid: {grid}, search: {{budget: {budget}}}, measure: {{leaders: 0}}}}"
        login_node.write("study.yaml", f"studies: {{s: {study}}}")

    kernel = login_node.folder / "k.py"
    kernel.write_text(kernel.read_text().replace("def cpu(x)", "def cpu(x, v: int = 1)"))
    configure(2)
    os.killpg(login_node.hold().pid, signal.SIGKILL)
    configure(4)
    (login_node.store / "manifest.json").unlink()
    rerun = login_node.begin()
    wait_for((login_node.store / "manifest.json").exists)
    login_node.release()
    assert "waited for" in login_node.end(rerun)
    assert (login_node.dataset().status.values.tolist(), login_node.calls()) == (["ok"] * 4, {2: 4})


def test_touch_deletes_nothing(laptop):
    laptop.sweep()
    laptop.configure(points=6)
    assert "--touch cannot" in laptop.run("--touch", code=1)
    assert laptop.dataset().sizes["point"] == 5


def test_a_program_is_not_blamed_when_the_work_folder_is_deleted(laptop):
    laptop.write("p.yaml", "{backend: cpu, tuning: {n: 1}, run: './p.sh {n}'}")
    laptop.write("p.sh", '#!/bin/sh\n[ ! -e $DESK/harm ] || { rm -r "$(cat $DESK/harm)"; exit 1; }').chmod(
        0o755
    )
    (laptop.desk / "harm").write_text(str(laptop.folder / "results/.work"))
    laptop.write("study.yaml", "studies: {s: {kernel: p.yaml}}")
    laptop.sweep(code=1)
    assert laptop.stored() == []
