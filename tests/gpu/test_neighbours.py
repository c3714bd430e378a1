"""What tests/faults/test_cards.py asks of stand-ins, on a real card. No other test may run meanwhile."""

import os
import sys

import pytest
from helpers import ROOT

NEIGHBOUR = """
import sys, time, cupy
x = cupy.ones(2**26)
print(x.sum(), flush=True)
while sys.argv[1] == "busy":
    x.sum().get()
time.sleep(600)
"""


@pytest.mark.skipif("PYTEST_XDIST_WORKER" in os.environ, reason="needs the GPU to itself")
@pytest.mark.parametrize(("neighbour", "status"), [("gone", "ok"), ("idle", "ok"), ("busy", "pending")])
def test_only_a_busy_neighbour_stops_a_job(project, neighbour, status):
    del project.environment["KERNELSWEEP_SHARE_GPU"]
    project.write("study.yaml", f"studies: {{s: {{kernel: {ROOT}/examples/kernels/saxpy.py, targets: gpu}}}}")
    with project.start(sys.executable, "-c", NEIGHBOUR, neighbour) as other:
        try:
            other.stdout.readline()
            if neighbour == "gone":
                other.kill()
            project.run("datasets", code=int(status == "pending"))
        finally:
            other.kill()
    assert project.dataset().status.values.tolist() == [status]
