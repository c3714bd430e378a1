"""What the benchmarks share: kernelsweep's own timer, applied alike to us and to the peers."""

from kernelsweep.measure import answer, loading
from kernelsweep.measure.sampling import sample
from kernelsweep.measure.timer import Timed, host_timer


def load_kernel(name):
    return loading.load_kernel(*answer.freeze(name))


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
