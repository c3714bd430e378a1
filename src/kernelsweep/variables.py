"""The dataset's variables: one table, from which shards, `study.nc` and `points.csv` are written."""

from typing import Literal, NamedTuple

FORMAT_VERSION = 1

# Part of every point's id. Raise it when a change makes new timings incomparable with stored ones.
TIMING_METHOD = 1

STATUSES = ("ok", "unchecked", "wrong", "invalid", "failed", "crashed", "timeout", "out_of_memory", "pending")
USABLE = ("ok", "unchecked")

STAGE_PREFIX = "stage_"
METRIC_PREFIX = "metric_"


class Variable(NamedTuple):
    long_name: str
    units: str = "1"
    kind: Literal["number", "text", "time", "samples"] = "number"


def _text(long_name: str) -> Variable:
    return Variable(long_name, kind="text")


VARIABLES = {
    "status": _text("outcome of the point"),
    "message": _text("why the status is not ok"),
    "solve_command": _text("the command that runs a failed point again"),
    "seconds": Variable("median time of one run()", "s"),
    "seconds_low": Variable("lower end of the median's 95% interval", "s"),
    "seconds_high": Variable("upper end of the median's 95% interval", "s"),
    "sample_seconds": Variable("raw samples of the time of one run()", "s", "samples"),
    "stop_reason": _text("why sampling stopped"),
    "timer": _text("timing method: graph, events, all_streams, host, reported or process"),
    "cache": _text("cache state before each run(): cold or warm"),
    "setup_seconds": Variable("allocation and upload", "s"),
    "first_call_seconds": Variable("first call of run(), without compilation", "s"),
    "fetch_seconds": Variable("copy of the result to the host", "s"),
    "compile_seconds": Variable("compiling and loading programs during set-up and the first call", "s"),
    "context_seconds": Variable("creating the process's CUDA context", "s"),
    "wall_seconds": Variable("measuring the whole point, without compilation", "s"),
    "throughput": Variable("items per second", "1/s"),
    "bandwidth": Variable("bytes per second", "B/s"),
    "work_items": Variable("items of one run()"),
    "work_unit": _text("what an item is"),
    "work_bytes": Variable("bytes that one run() must move", "B"),
    "work_flops": Variable("floating-point operations of one run()"),
    "work_precision": _text("type of those operations"),
    "footprint_bytes": Variable("device memory held after the first call; on a CPU, inputs and result", "B"),
    "error": Variable("distance from the reference"),
    "error_limit": Variable("largest error that passes"),
    "registers": Variable("registers a thread"),
    "local_bytes": Variable("local memory a thread", "B"),
    "spill_bytes": Variable("register spill stores a thread", "B"),
    "shared_bytes": Variable("shared memory a block", "B"),
    "occupancy": Variable("resident threads over the multiprocessor's limit"),
    "launch_waves": Variable("blocks of the largest launch, over those that the device runs at once"),
    "backend": _text("cuda or cpu"),
    "device": _text("device model"),
    "cpu_cores": Variable("cores that a CPU point could use on each node"),
    "host": _text("host name"),
    "measured_at": Variable("when the point was measured, in UTC", kind="time"),
    "sm_clock": Variable("multiprocessor clock after sampling", "MHz"),
    "memory_clock": Variable("memory clock after sampling", "MHz"),
    "throttling": _text("what held the clocks down during sampling"),
    "cache_bytes": Variable("size of the device's last-level cache", "B"),
    "l1_cache_bytes": Variable("first-level data caches of the CPU threads", "B"),
    "l2_cache_bytes": Variable("second-level caches of the CPU threads", "B"),
    "ceiling_read": Variable("measured rate of a pure read", "B/s"),
    "ceiling_copy": Variable("measured rate of a copy, read plus written", "B/s"),
    "ceiling_float32": Variable("measured float32 operations per second", "1/s"),
    "ceiling_float64": Variable("measured float64 operations per second", "1/s"),
    "versions": _text("versions of the driver and the libraries"),
}

# What is learned of some points after they were measured.
REMATCH = {
    "rematch_id": _text("shared by the leaders that were timed again side by side"),
    "rematch_seconds": Variable("median time of one run() over the rematch's rounds", "s"),
    "rematch_round_seconds": Variable("time of one run() in each round", "s", "samples"),
    "rematch_message": _text("why the rematch has no rounds"),
}
COUNTERS = {
    "counter_dram_bytes": Variable("bytes read from and written to device memory", "B"),
    "counter_l2_hit_rate": Variable("L2 look-ups that hit, over all"),
    "counter_sectors": Variable("32-byte sectors of global loads and stores"),
    "counter_sectors_per_request": Variable("sectors for one warp's global load or store"),
    "counter_bank_conflicts": Variable("shared-memory bank conflicts"),
    "counter_instructions": Variable("instructions issued by warps"),
    "counter_active_lanes": Variable("threads of a warp that take part in an instruction"),
    "counter_message": _text("why counters are missing"),
}
ADDENDA = REMATCH | COUNTERS

# An axis is a coordinate beside these, so it cannot have one of their names.
RESERVED = frozenset({*VARIABLES, *ADDENDA, "point", "point_id", "sample", "target"})
