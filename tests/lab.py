"""A study that a test can hold at a chosen point, to do it some harm there."""

import os
import time
from collections import Counter

from helpers import Project

from kernelsweep.store import arrays, listing

KERNEL = """
import os, pathlib, time
import numpy as np

DESK = pathlib.Path(os.environ["DESK"])

def inputs(rng, n: int = 0):
    return np.full(3, float(n))

def reference(x):
    return 2 * x

def metrics(result, x):
    return {"n": x[0], "job": int(os.environ.get("SLURM_JOB_ID", 0))}

def cpu(x):
    with (DESK / "calls").open("a") as calls:
        print(int(x[0]), file=calls)
    gate = DESK / f"gate{int(x[0])}"
    if gate.exists():
        (DESK / "scratch").write_text(str(os.getpid()))
        (DESK / "scratch").rename(DESK / "held")
        while gate.exists() and (DESK / "held").exists():
            time.sleep(0.05)
    return lambda: 2 * x
"""
POINTS = 5


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.05)
    return found


class Lab(Project):
    def __init__(self, base, clients=None):
        super().__init__(base / "l'étude 1")  # Every test has such a path.
        self.desk, self._clients, self._runs = base / "desk", clients, []
        (self.desk / "bin").mkdir(parents=True)
        (self.desk / "calls").touch()
        self.options = []
        self.environment["DESK"] = str(self.desk)
        if clients:
            self.environment["PATH"] = os.pathsep.join(
                map(str, (self.desk / "bin", clients, self.environment["PATH"]))
            )
            self.options = ["--profile", "slurm", "--slurm-init-seconds-before-status-checks", "1"]
        self.write("k.py", KERNEL)
        self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for run in self._runs:
            run.kill()
            run.communicate()
        if self._clients:
            (self.desk / "bin/squeue").unlink(missing_ok=True)
            self.command("scancel", "--me")
            wait_for(lambda: not self.queue())

    def configure(self, resources="", measure="", points=POINTS, more=""):
        self.points = points
        self.write(
            "study.yaml",
            f"""
            resources: {{cpus_per_task: 1, {resources}}}
            studies:
              s:
                kernel: k.py
                targets: cpu
                grid: {{n: {{from: 0, to: {points - 1}, step: 1}}}}
                measure: {{cache: warm, timeout: 200, {measure}}}
            {more}
            """,
        )

    def stand_in(self, command, script):
        """In place of one of SLURM's commands, which the script has as $REAL."""
        path = self.desk / "bin" / command
        path.write_text(f"#!/bin/sh\nREAL={self._clients}/{command}\n{script}\n")
        path.chmod(0o755)

    def begin(self, target="datasets"):
        command = "kernelsweep", "run", "study.yaml", target, *self.options
        self._runs.append(self.start(*command, start_new_session=True))
        return self._runs[-1]

    def end(self, run, code=0):
        output, _ = run.communicate(timeout=300)
        assert run.returncode == code, output
        return output

    def sweep(self, code=0, target="datasets"):
        return self.end(self.begin(target), code)

    def hold(self, n=2):
        """A run whose job waits in the set-up of this point."""
        (self.desk / f"gate{n}").touch()
        run = self.begin()
        wait_for(lambda: (self.desk / "held").exists() or run.poll() is not None)
        assert run.poll() is None, run.stdout.read()
        self.worker = int((self.desk / "held").read_text() or 0)
        return run

    def release(self):
        for gate in self.desk.glob("gate*"):
            gate.unlink()

    def queue(self, fields="%i", states="PD,R,S,CG"):
        return self.command("squeue", "--noheader", f"--format={fields}", f"--states={states}").splitlines()

    @property
    def store(self):
        return self.folder / "results/s/store"

    def calls(self):
        return Counter(map(int, (self.desk / "calls").read_text().split()))

    def stored(self):
        files = listing.shards(self.store)
        return [key for path in files for key in arrays.read(path, [], ["point_id"]).values["point_id"]]

    def check(self, again=(2,)):
        """No point is lost, doubled, mislabelled or blamed, and only these were set up twice."""
        study = self.dataset()
        assert study.status.values.tolist() == ["ok"] * self.points, study.message.values
        assert study.n.values.tolist() == study.metric_n.values.tolist() == list(range(self.points))
        assert sorted(self.stored()) == sorted(study.point_id.values)
        assert self.calls() == Counter([*range(self.points), *again])
