"""The process that Nsight Compute watches. It sets a point up, and lets the profiler see one call."""

import pickle
import sys
from pathlib import Path

from kernelsweep.measure.point import Trial
from kernelsweep.measure.worker import Worker


def _one_call(trial: Trial) -> None:
    from cupy.cuda import runtime

    run = trial.first_call()
    if run.reset:
        run.reset()
    trial.device.synchronize()
    runtime.profilerStart()
    run.call()
    trial.device.synchronize()
    runtime.profilerStop()


def main(request: Path) -> str | None:
    """Gives the reason for a failure."""
    shard, point, device = pickle.loads(request.read_bytes())
    worker = Worker()
    reply = worker.open(shard, 1)
    if reply.get("device", device) != device:
        return f"its job ran on {reply['device']}"
    if "status" not in reply:
        reply = worker.prepare(point, checked=False) or worker.try_out(point, _one_call)
    return reply.get("message")


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
