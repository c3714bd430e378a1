"""A real SLURM with two nodes on loopback, with stand-in GPUs and all its state in one folder."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

_PATH = f"{os.environ['PATH']}:/usr/sbin"
DAEMONS = ("munged", "slurmctld", "slurmd")
CLIENTS = ("sbatch", "srun", "squeue", "sinfo", "scancel", "scontrol", "sacct", "sacctmgr", "sshare")

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool/%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
ReturnToService=2
KillWait=5
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=8 RealMemory=32000 Gres=gpu:h100:2
NodeName=spare NodeHostname={host}-2 NodeAddr=127.0.0.1 Port={ports[2]} CPUs=8 RealMemory=32000 Weight=2
PartitionName=main Nodes=node Default=YES
PartitionName=accelerated Nodes=node
PartitionName=both Nodes=node,spare
PartitionName=short Nodes=node MaxTime=5
PartitionName=scavenger Nodes=node PreemptMode=CANCEL
PartitionName=gentle Nodes=node PreemptMode=CANCEL GraceTime=60
PartitionName=urgent Nodes=node PriorityTier=2
"""


def is_installed():
    return all(shutil.which(name, path=_PATH) for name in (*DAEMONS, "sbatch"))


def _free_ports():
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(3)
        ]


def _wait_until(condition, what, home):
    for _ in range(300):
        if condition():
            return
        time.sleep(0.1)
    logs = "\n".join(path.read_text()[-2000:] for path in home.glob("*.log"))
    raise RuntimeError(f"{what} did not happen:\n{logs}")


def _write_files(home):
    values = {"host": socket.gethostname().partition(".")[0], "user": getpass.getuser(), "home": home}
    (home / "slurm.conf").write_text(CONFIG.format(ports=_free_ports(), **values))
    (home / "gres.conf").write_text(
        "".join(f"NodeName=node Name=gpu Type=h100 File=/dev/{name}\n" for name in ("null", "zero"))
    )
    (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # Or slurmd looks for systemd.
    (home / "munge.key").touch(0o600)
    (home / "munge.key").write_bytes(os.urandom(128))
    for name in ("bin", "state", "spool/node", "spool/spare"):
        (home / name).mkdir(parents=True)
    for name in CLIENTS:  # Snakemake clears SLURM_CONF inside a job.
        script = home / "bin" / name
        script.write_text(f'#!/bin/sh\nSLURM_CONF={home}/slurm.conf exec {shutil.which(name)} "$@"\n')
        script.chmod(0o755)


@contextmanager
def running_cluster():
    """Yields the folder that holds the cluster's client commands."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        home.chmod(0o755)
        _write_files(home)

        def daemon(name, *arguments):
            log = stack.enter_context((home / f"{name}.log").open("a"))
            environment = os.environ | {"SLURM_CONF": str(home / "slurm.conf")}
            command = [shutil.which(name, path=_PATH), *arguments]
            process = subprocess.Popen(command, stdout=log, stderr=log, env=environment, cwd=home)
            stack.callback(process.wait, 30)
            stack.callback(process.terminate)

        def ask(name, *arguments):
            return subprocess.run([home / "bin" / name, *arguments], capture_output=True, text=True).stdout

        files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        daemon("munged", "--foreground", *(f"--{option}={home}/munge.{end}" for option, end in files.items()))
        _wait_until((home / "munge.socket").exists, "munge's start", home)
        daemon("slurmctld", "-D")
        daemon("slurmd", "-D", "-N", "node")
        daemon("slurmd", "-D", "-N", "spare")
        _wait_until(lambda: set(ask("sinfo", "-ho", "%t").split()) == {"idle"}, "the nodes' start", home)
        stack.callback(_wait_until, lambda: not ask("squeue", "--noheader"), "the jobs' end", home)
        stack.callback(ask, "scancel", "--user", getpass.getuser())
        yield home / "bin"
