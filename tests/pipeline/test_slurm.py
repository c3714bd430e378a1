import os
import time

import pytest
from helpers import ROOT, Project

KERNEL = """
import os
import numba, numpy as np

def inputs(rng, size: int = 100):
    return rng.random(size)

def reference(x):
    return 2 * x

def metrics(result, x):
    names = {"job": "SLURM_JOB_ID", "cores": "SLURM_CPUS_PER_TASK", "setup": "FROM_SETUP"}
    return {key: int(os.environ[name]) for key, name in names.items()} | {"threads": numba.get_num_threads()}

def cpu(x, greedy: bool = False):
    hoard = [np.ones(2**22) for _ in range(200 * greedy)]
    return lambda: 2 * x
"""


@pytest.fixture
def site(tmp_path, clients):
    """A project laid out like the checkout."""
    project = Project(tmp_path)
    project.environment["PATH"] = f"{clients}{os.pathsep}{project.environment['PATH']}"
    for name in ("Snakefile", "workflow", "profiles", "slurm"):
        (project.folder / name).symlink_to(ROOT / name)
    project.write("kernels/k.py", KERNEL)
    return project


def test_a_study_runs_as_jobs_that_no_later_edit_changes(site):
    config = site.write(
        "config/config.yaml",
        """
        resources: {runtime: 7, mem_mb: 1500}
        targets:
          fat:
            backend: cpu
            setup: |
              export FROM_SETUP=${NOT_SET}42
              echo "it's {fine}"
            resources: {slurm_partition: accelerated}
        studies:
          s:
            kernel: k
            targets: [fat]
            grid: [{threads: [1, 3], size: [10, 20]}, {threads: 1, greedy: true}]
        """,
    )
    text = config.read_text()
    site.command("scontrol", "update", "PartitionName=accelerated", "State=DOWN")
    run = site.start("snakemake", "--profile", "slurm")
    while len(queued := site.command("squeue", "--noheader", "--format=%P %C %l %m").splitlines()) < 2:
        assert run.poll() is None, run.stdout.read()
        time.sleep(0.2)
    assert sorted(queued) == ["accelerated 1 7:00 1500M", "accelerated 3 7:00 1500M"]
    config.write_text("studies: [")
    site.write("kernels/k.py", "raise SystemExit")
    site.command("scontrol", "update", "PartitionName=accelerated", "State=UP")
    output, _ = run.communicate(timeout=300)
    assert run.returncode == 0, output

    rows = site.rows("point_id")
    greedy = rows.greedy.astype(bool)
    assert list(rows.status[greedy]) == ["out_of_memory"]
    rows = rows[~greedy]
    assert list(rows.status) == ["ok"] * 4
    assert list(rows.metric_threads) == list(rows.metric_cores) == list(rows.threads) == [1, 3, 1, 3]
    assert (set(rows.metric_setup), rows.metric_job.nunique()) == ({42}, 2)
    assert "FROM_SETUP" not in (site.folder / "results/s/report.html").read_text()
    assert "strong,threads,3" in (site.folder / "results/s/scaling.csv").read_text()

    config.write_text(text)
    site.write("kernels/k.py", KERNEL)
    assert "Nothing to be done" in site.command("snakemake", "--profile", "slurm")


def test_a_gpu_job_asks_for_its_gpu_and_stores_nothing_without_one(site):
    target = "{backend: cuda, setup: export CUDA_VISIBLE_DEVICES=, resources: {gpu_model: h100}}"
    site.write(
        "study.yaml", f"targets: {{h100: {target}}}\nstudies: {{s: {{kernel: volume, targets: h100}}}}"
    )
    output = site.run("--profile", "slurm", "datasets", code=1)
    assert "no usable GPU" in output or "needs the package" in output
    assert "gpu:h100" in site.command("scontrol", "show", "jobs")
    assert site.dataset().status.values.tolist() == ["pending"]


def test_a_refused_job_gives_slurms_reason(site):
    site.write("study.yaml", "resources: {slurm_partition: nowhere}\nstudies: {s: {kernel: k}}")
    assert "invalid partition" in site.run("--profile", "slurm", "datasets", code=1)


def test_on_a_cluster_the_default_target_is_the_gpu(site):
    site.write("study.yaml", "studies: {s: {kernel: volume}}")
    assert "  gpu: 1 point" in site.run("--profile", "slurm", "-n")


def test_a_new_project_runs_a_search_and_a_program_with_ranks(tmp_path, clients):
    project = Project(tmp_path)
    project.environment["PATH"] = f"{clients}{os.pathsep}{project.environment['PATH']}"
    project.command("kernelsweep", "init")
    project.write("kernels/rank.sh", '#!/bin/sh\necho "took 1 s on $OMP_NUM_THREADS, as $SLURM_PROCID"')
    project.write(
        "kernels/ranks.yaml",
        """
        backend: cpu
        tuning: {ranks: 1}
        run: srun -n {ranks} ./rank.sh
        time: {pattern: "took {number} s", unit: s, take: sum}
        metrics: {threads: {pattern: "on {number}", take: max}}
        """,
    )
    project.write(
        "config/config.yaml",
        """
        resources: {mem_mb: 2000}
        studies:
          s: {kernel: ranks, grid: [{ranks: 1}, {ranks: 3, threads: 2}]}
          t: {kernel: saxpy, targets: cpu, grid: {size: 9, in_place: [no, yes]}, search: {budget: 5}}
        """,
    )
    project.command("snakemake", "--profile", "slurm")
    rows = project.rows("ranks")
    assert (list(rows.seconds), list(rows.metric_threads), list(rows.cpu_cores)) == ([1, 3], [1, 2], [1, 6])
    assert "NumCPUs=6 NumTasks=3 CPUs/Task=2" in project.command("scontrol", "show", "jobs")
    assert project.dataset("t").status.values.tolist() == ["ok", "ok"]


def test_a_modules_jobs_run_on_the_cluster(site):
    (site.folder / "Snakefile").unlink()
    site.write("work/kernels/k.py", KERNEL)
    module = "module sweeps:\n  snakefile: kernelsweep.SNAKEFILE\n  config: config\n"
    module += "use rule * from sweeps as sweep_*"
    site.write("Snakefile", f"import kernelsweep\nconfigfile: 'theirs.yaml'\nworkdir: 'work'\n{module}")
    site.write(
        "theirs.yaml", "word: 1\ntargets: {cpu: {setup: export FROM_SETUP=1}}\nstudies: {s: {kernel: k}}"
    )
    site.command("snakemake", "--profile", "slurm", "sweep_datasets")
    site.folder /= "work"
    assert site.rows("target").metric_job["cpu"] > 0
