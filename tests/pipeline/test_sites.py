"""What sites differ in, on a real SLURM."""

import re

import pytest
from helpers import ROOT
from lab import wait_for


def test_every_kind_of_job_has_its_account_partition_and_setup(login_node):
    login_node.stand_in("sacctmgr", "echo lab; echo grant")  # This SLURM keeps no accounts.
    login_node.write(
        "study.yaml",
        """
        resources: {slurm_account: lab, slurm_partition: both, cpus_per_task: 1}
        targets:
          small: {backend: cpu, setup: touch $DESK/small}
          large: {backend: cpu, resources: {slurm_account: grant, slurm_partition: main}}
          h100: {backend: cuda, arch: sm_90, setup: touch $DESK/h100}
        studies:
          s: {kernel: k.py, targets: [small, large]}
          t: {kernel: volume, targets: h100, grid: {size: 8}}
        """,
    )
    login_node.run("datasets", *login_node.options, "--config", "study=s")
    login_node.run("build", *login_node.options, "--config", "study=t")
    assert login_node.rows("target").status.to_dict() == {"small": "ok", "large": "ok"}
    assert sorted(login_node.queue("%k %a %P", "all")[:3]) == [
        "rule_build_h100_wildcards_t.0 lab both",
        "rule_measure_large_wildcards_s.1 grant main",
        "rule_measure_small_wildcards_s.0 lab both",
    ]
    assert {"small", "h100"} <= {path.name for path in login_node.desk.iterdir()}
    login_node.configure("slurm_account: nobody")
    assert "account nobody appears to be invalid" in login_node.sweep(code=1)


def test_threads_gpus_and_nodes_reach_sbatch(login_node):
    login_node.write(
        "p.yaml", "{backend: [cpu, cuda], tuning: {nodes: 1, gpus: 1}, run: 'echo {nodes} {gpus}'}"
    )
    login_node.write(
        "study.yaml",
        """
        resources: {slurm_partition: both, slurm_extra: "'--begin=now+600'"}
        studies:
          s: {kernel: p.yaml, targets: cpu, grid: {nodes: 2, threads: 3}}
          t: {kernel: p.yaml, targets: gpu, grid: {gpus: 2}}
        """,
    )
    run = login_node.begin()
    wait_for(lambda: len(login_node.queue()) == 2 or run.poll() is not None)
    assert run.poll() is None, run.stdout.read()
    asked = {}
    for job in login_node.queue():
        text = login_node.command("scontrol", "show", "job", job)
        keys = (
            r"wildcards_(\w)",
            r"NumNodes=(\d)",
            r"CPUs/Task=(\d)|CpusPerTres=gres:gpu:(\d)",
            r"TresPerJob=\S*gpu:(\d)",
        )
        study, *counts = (found[found.lastindex] if (found := re.search(key, text)) else None for key in keys)
        asked[study] = counts
    assert asked == {"s": ["2", "3", None], "t": ["1", "4", "2"]}, text


@pytest.mark.parametrize(
    ("resources", "reason"),
    [
        ("mem_mb: 999000", "Memory specification can not be satisfied"),
        ("nodes: 3", "Partition(NodeLimit|Config)"),
        ("slurm_partition: short, runtime: 6", "time limit|PartitionTimeLimit"),
        ("constraint: quantum", "Invalid feature"),
    ],
)
def test_an_impossible_request_fails_at_once_with_slurms_reason(login_node, resources, reason):
    login_node.configure(resources)
    output = login_node.sweep(code=1)
    assert re.search(f"SLURM (refuses|would never).*({reason})", output, re.DOTALL), output
    assert "Traceback" not in output
    assert (login_node.queue(), login_node.calls().total()) == ([], 0)


def test_a_request_waits_for_nodes_that_are_drained(login_node):
    login_node.command("scontrol", "update", "NodeName=node", "State=DRAIN", "Reason=test")
    run = login_node.begin()
    try:
        wait_for(lambda: "rule_measure" in str(login_node.queue("%k")) or run.poll() is not None)
    finally:
        login_node.command("scontrol", "update", "NodeName=node", "State=RESUME")
    login_node.end(run)
    login_node.check(again=())
    assert login_node.queue() == []


@pytest.mark.parametrize(
    "profile",
    [
        "{executor: slurm, jobs: 2, slurm-init-seconds-before-status-checks: 1}",
        "{executor: cluster-generic, jobs: 2, seconds-between-status-checks: 1, cluster-generic-submit-cmd: "
        "'sbatch --parsable -o /dev/null -c {threads} --mem {resources.mem_mb}'}",
    ],
    ids=["slurm", "cluster-generic"],
)
def test_a_sites_own_profile(login_node, profile):
    login_node.folder = login_node.folder.rename(login_node.folder.with_name("plain"))
    login_node.write("site/config.yaml", profile)
    login_node.run("datasets", "--profile", "./site")
    login_node.check(again=())
    [job] = set(login_node.dataset().metric_job.values)
    assert f"{job:.0f} 6000M" in login_node.queue("%i %m", "all")


def test_a_profiles_precommand_and_tmpdir_reach_a_job(login_node):
    setup = "'echo $FIRST $TMPDIR > $DESK/seen'"
    login_node.configure(more=f"targets: {{cpu: {{backend: cpu, setup: {setup}}}}}")
    folder = f"tmpdir={login_node.desk}/of $SLURM_JOB_ID"
    login_node.options += ["--precommand", "export FIRST=yes", "--default-resources", folder]
    login_node.sweep()
    job = login_node.dataset().metric_job.values[0]
    assert (login_node.desk / "seen").read_text() == f"yes {login_node.desk}/of {job:.0f}\n"


def test_jobs_need_no_network_and_write_nothing_to_the_home(login_node):
    (home := login_node.desk / "home").mkdir()
    login_node.environment |= {"HOME": str(home), "PYTHONPATH": str(ROOT / "tests/stand_ins/locked")}
    del login_node.environment["XDG_CACHE_HOME"]
    login_node.write(
        "study.yaml",
        """
        targets: {h100: {backend: cuda, arch: sm_90}}
        studies:
          s: {kernel: volume, targets: cpu, grid: {size: 8}}
          t: {kernel: volume, targets: h100, grid: {size: 8}}
        """,
    )
    login_node.run("datasets", *login_node.options, "--config", "study=s")
    assert "registers" in login_node.run("build", *login_node.options, "--config", "study=t")
    assert login_node.dataset().status.values.tolist() == ["ok"]
    assert (login_node.desk / "guarded").exists()
    assert [path.read_text() for path in login_node.desk.glob("trespass")] == []


def test_the_dry_run_gives_jobs_files_and_gpu_hours(login_node):
    grid = "{size: {from: 1, to: 90, step: 1}}"
    study = f"{{kernel: volume, grid: {grid}, measure: {{timeout: 100, shard_size: 30}}}}"
    login_node.write(
        "study.yaml", f"targets: {{gpu: {{backend: cuda, resources: {{gpu: 2}}}}}}\nstudies: {{s: {study}}}"
    )
    output = login_node.run("-n", *login_node.options)
    assert "In all: 3 jobs and about 12 files; about 0.05 GPU-hours, and 10 if all runs to" in output
    assert not (login_node.folder / "results").exists()
