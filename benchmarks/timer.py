"""kernelsweep's GPU timers beside CUPTI's kernel durations, which PyTorch's profiler records.

python benchmarks/timer.py
"""

import statistics

import cupy
import numpy as np
import torch
from common import timing

from kernelsweep.device.gpu import Gpu

SOURCE = """
extern "C" __global__ void subject_stream(const float4* x, float4* y, int rounds) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    float4 v = x[i];
    y[i] = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w);
}
extern "C" __global__ void subject_arithmetic(const float* x, float* y, int rounds) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float v = x[i];
    for (int k = 0; k < rounds; k++) v = v * 0.999f + 0.25f;
    y[i] = v;
}
"""
BLOCK = 256
LAUNCHES = 100


def subjects():
    module = cupy.RawModule(code=SOURCE)
    x = cupy.tile(cupy.asarray(np.random.default_rng(0).random(2**20, dtype="float32")), 384)
    y = cupy.empty_like(x)

    def launch(name, blocks, rounds):
        kernel = module.get_function(name)
        return lambda: kernel((blocks,), (BLOCK,), (x, y, np.int32(rounds)))

    for mebibytes in (2, 4, 8, 16, 64, 256, 1400):
        yield f"stream {mebibytes} MiB", launch("subject_stream", mebibytes * 2**20 // 16 // BLOCK, 0)
    for rounds in (800, 3000, 15_000, 80_000, 400_000):
        yield f"arithmetic {rounds}", launch("subject_arithmetic", 128, rounds)


def cupti_seconds(gpu, call, cold):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(LAUNCHES):
            if cold:
                gpu.flush_cache()
            call()
        gpu.synchronize()
    return statistics.median(e.time_range.elapsed_us() for e in profile.events() if "subject" in e.name) / 1e6


def allocating(call):
    """The same kernel in a call that a graph cannot serve."""
    return lambda: (cupy.empty(1), call())


def elsewhere(call, stream):
    """The same kernel on a stream of its own, which nothing waits for."""

    def run():
        with stream:
            call()

    return run


def main():
    gpu = Gpu()
    cases = [(name, call, cold) for name, call in subjects() for cold in (True, False)]
    # All our readings come first: once CUPTI is attached, it slows every launch.
    ours = []
    for _, call, cold in cases:  # Cold, a single launch is timed by events anyway.
        ours.append([timing(gpu, form, cold) for form in ([call] if cold else [call, allocating(call)])])
    own = cupy.cuda.Stream(non_blocking=True)
    others = [timing(gpu, elsewhere(call, own), cold) for _, call, cold in cases]
    print(f"{gpu.name}: microseconds. The limit is 2% or 0.2 µs.")
    misses = 0
    for (name, call, cold), readings, other in zip(cases, ours, others, strict=True):
        truth = cupti_seconds(gpu, call, cold)
        line = f"{name:<18} {'cold' if cold else 'warm'}  CUPTI {truth * 1e6:8.2f}"
        for seconds, timer in readings:
            within = abs(seconds - truth) <= max(0.02 * truth, 0.2e-6)
            misses += not within
            line += f"  {timer} {(seconds - truth) * 1e6:+6.2f} ({seconds / truth - 1:+6.1%})"
            line += " " if within else "!"
        print(f"{line:<100}  own stream: {other[1]} {(other[0] - truth) * 1e6:+6.2f}")
    print(f"{misses} of {sum(map(len, ours))} readings are outside the limit")


if __name__ == "__main__":
    main()
