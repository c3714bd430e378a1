"""What a real SLURM does to a job."""

import os
import signal
import time

import psutil
import pytest
from lab import wait_for

from kernelsweep.pipeline.slurm import Entry


def strike(lab, *command):
    """Lets the held point go once this command has ended the worker."""
    lab.command(*command)
    wait_for(lambda: not psutil.pid_exists(lab.worker))
    lab.release()


def hurry(lab):
    """SLURM keeps a requeued job waiting for two minutes."""
    [job] = wait_for(lambda: lab.queue(states="PD"))
    time.sleep(2)  # Its node would refuse a start within the second of its end.
    lab.command("scontrol", "update", f"JobId={job}", "StartTime=now")


def test_a_cancelled_job_stays_cancelled_and_a_rerun_goes_on(login_node):
    run = login_node.hold()
    strike(login_node, "scancel", "--me")
    assert "was cancelled" in login_node.end(run, code=1)
    assert login_node.dataset().status.values.tolist() == ["ok"] * 2 + ["pending"] * 3
    assert "2 stored, 3 to measure" in login_node.sweep()
    login_node.check()


def test_a_requeued_job_goes_on(login_node):
    run = login_node.hold()
    strike(login_node, "scontrol", "requeue", *login_node.queue())
    hurry(login_node)
    login_node.end(run)
    login_node.check()
    assert len(set(login_node.dataset().metric_job.values)) == 1


@pytest.mark.parametrize("partition", ["main", "scavenger"])
def test_a_preempted_job_goes_on_with_or_without_a_requeue(login_node, partition):
    login_node.configure(f"slurm_partition: {partition}")
    run = login_node.hold()
    strike(login_node, "sbatch", "-p", "urgent", "-c", "8", "-o", "/dev/null", "--wrap", "true")
    if partition == "main":
        hurry(login_node)
    assert ("was preempted" in login_node.end(run)) == (partition == "scavenger")
    login_node.check()


def test_a_suspended_job_measures_its_point_again(login_node):
    run = login_node.hold()
    [job] = login_node.queue()
    login_node.command("scontrol", "suspend", job)
    time.sleep(6)
    login_node.release()
    login_node.command("scontrol", "resume", job)
    login_node.end(run)
    login_node.check()


def test_a_job_that_loses_its_node_goes_on_elsewhere(login_node):
    login_node.configure("slurm_partition: both")
    run = login_node.hold()
    login_node.command("scontrol", "update", f"JobId={login_node.queue()[0]}", "Requeue=0")
    try:
        strike(login_node, "scontrol", "update", "NodeName=node", "State=DOWN", "Reason=test")
        assert "lost its node" in login_node.end(run)
    finally:
        login_node.start(
            "scontrol", "update", "NodeName=node", "State=RESUME"
        ).communicate()  # Or it is back.
    login_node.check()


def test_a_job_that_slurm_kills_for_memory_blames_no_kernel(login_node):
    hoard = "import time; x = bytearray([1]) * 2**30; time.sleep(60)"
    login_node.write("hog.sh", f"until [ -e $DESK/held ]; do sleep 0.1; done; python -c '{hoard}'")
    setup = "'[ -e $DESK/held ] || { sh hog.sh & }'"
    login_node.configure("mem_mb: 1200", more=f"targets: {{cpu: {{backend: cpu, setup: {setup}}}}}")
    run = login_node.hold()
    wait_for(lambda: not psutil.pid_exists(login_node.worker))
    login_node.release()
    assert "Submitting the rest again" in login_node.end(run)
    login_node.check()


def test_a_worker_that_is_killed_once_blames_no_kernel(laptop):
    run = laptop.hold()
    os.kill(laptop.worker, signal.SIGKILL)
    laptop.release()
    laptop.end(run)
    laptop.check()


def test_a_job_near_its_runtime_stops_and_the_rest_is_submitted(login_node):
    login_node.configure("runtime: 1")
    run = login_node.hold()
    [job] = login_node.queue()
    wait_for(lambda: not psutil.pid_exists(login_node.worker))
    login_node.release()
    assert "reached its `runtime`" in login_node.end(run)
    assert "ExitCode=75:0" in login_node.command("scontrol", "show", "job", job)
    assert not list(login_node.store.glob("*.jsonl"))
    login_node.check()


def test_a_faulty_node_is_avoided(login_node):
    fault = "'[ $SLURMD_NODENAME = spare ] || { echo no usable GPU; exit 69; }'"
    login_node.configure("slurm_partition: both", more=f"targets: {{cpu: {{backend: cpu, setup: {fault}}}}}")
    assert "could not measure on node (no usable GPU)" in login_node.sweep()
    login_node.check(again=())


def test_a_full_queue_and_a_silent_controller_are_waited_out(login_node):
    once = 'mkdir $DESK/$1 2>/dev/null && {{ echo "{}" >&2; exit 1; }}'.replace("$1", "{}")
    full = once.format("full", "sbatch: error: QOSMaxSubmitJobPerUserLimit")
    login_node.stand_in("sbatch", f'case "$*" in *--test-only*) ;; *) {full};; esac; exec $REAL "$@"')
    silent = once.format("silent", "Unable to contact slurm controller")
    login_node.stand_in("squeue", f'case "$*" in *exit_code*) {silent};; esac; exec $REAL "$@"')
    assert "Asking again later" in login_node.sweep()
    assert (login_node.desk / "full").exists()
    login_node.check(again=())


def test_a_submission_whose_answer_is_lost_is_not_repeated(login_node):
    lost = '$REAL "$@" && echo "Socket timed out on send/recv operation" >&2; exit 1'
    login_node.stand_in("sbatch", f'case "$*" in *--test-only*) exec $REAL "$@";; esac; {lost}')
    before = len(login_node.queue(states="all"))
    assert "Socket timed out" in login_node.sweep()
    assert len(login_node.queue(states="all")) <= before + 1
    login_node.check(again=())


def test_a_submit_limit_of_none_fails(login_node):
    login_node.stand_in("sbatch", "echo AssocMaxSubmitJobLimit >&2; exit 1")
    assert "You have no other job" in login_node.sweep(code=1)


def test_a_grace_time_blames_no_program(login_node):
    login_node.write("p.yaml", "{backend: cpu, tuning: {ranks: 1}, run: 'srun -n {ranks} sh ./p.sh'}")
    login_node.write("p.sh", "[ -e $DESK/held ] || { touch $DESK/held; exec sleep 100; }")
    login_node.write("study.yaml", "resources: {slurm_partition: gentle}\nstudies: {s: {kernel: p.yaml}}")
    run = login_node.hold()
    login_node.command("sbatch", "-p", "urgent", "-c", "8", "-o", "/dev/null", "--wrap", "true")
    assert "Submitting the rest again" in login_node.end(run)
    assert login_node.dataset().status.values.tolist() == ["unchecked"]


@pytest.mark.parametrize(("ending", "code"), [("19200", 75), ("75:0", 75), ("9", 0), ("0:9", 0), ("", 0)])
def test_exit_codes_of_old_and_new_slurm(ending, code):
    assert Entry("1", "FAILED", ending, *[""] * 5).exit_code == code
