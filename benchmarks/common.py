"""What the benchmarks share: kernelsweep's own timer, applied alike to us and to the peers."""

from pathlib import Path

from kernelsweep.device import program
from kernelsweep.measure.sampling import sample
from kernelsweep.measure.timer import Timed, host_timer
from kernelsweep.study.kernel import Kernel
from kernelsweep.study.source import Source, locate


def load_kernel(name):
    source = Source.read(locate(name, Path.cwd()))
    program.cache.source = source.digest
    return Kernel.load(source.freeze(program.cache.folder.parent / "kernels"), source.origin)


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
