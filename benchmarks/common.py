"""What the benchmarks share: kernelsweep's own timer, applied alike to us and to the peers."""

import json
import os
from pathlib import Path

import trimesh

from kernelsweep.measure import answer, loading
from kernelsweep.measure.sampling import sample
from kernelsweep.measure.timer import Timed, host_timer

KNOT = Path(__file__).parents[1] / "config/meshes/knot.ply"
RATIOS = "KERNELSWEEP_RATIOS"


def note(case, rival, ratio, ceiling=False):
    """Our speed over a peer's or a ceiling's, for the list that all.py makes."""
    if file := os.environ.get(RATIOS):
        with Path(file).open("a") as stream:
            print(json.dumps([ceiling, case, rival, float(ratio)]), file=stream)
    return ratio


def load_kernel(name):
    return loading.load_kernel(*answer.freeze(name))


def subdivided(source, least):
    mesh = trimesh.load_mesh(source)
    while len(mesh.faces) < least:
        mesh = mesh.subdivide()
    return mesh


def timing(device, call, cold=True):
    """The median seconds of a call, and the timer's name."""
    call()
    device.synchronize()
    if device.arch:
        from kernelsweep.measure.gpu_timer import gpu_timer

        timer = gpu_timer(device, Timed(call, cold))
    else:
        timer = host_timer(device, Timed(call, cold))
    return sample(timer.batch).median, timer.name
