"""Everything that can go wrong with a point, on the CPU."""

import ctypes
import os
import sys
import time

import numpy as np

from kernelsweep import Refused, Run, Work


def inputs(rng, problem: str = "fine"):
    if problem == "raises":
        raise ValueError("no such inputs")
    if problem == "segfaults":
        ctypes.string_at(0)
    return rng.random(5000)


def reference(x):
    return 2 * x


def work(x):
    return Work(items=x.size, bytes=2 * x.nbytes, unit="numbers")


def metrics(result, x):
    return {"largest": (result.max(), "m")}


def cpu(x, fault: str = "none"):
    out = np.empty_like(x)
    if fault == "refuses":
        raise Refused("not <b>today</b>")
    if fault in ("drifts", "stateful", "reset"):
        out[:] = x
        reset = (lambda: np.copyto(out, x)) if fault == "reset" else None
        return Run(lambda: np.add(out, x, out=out), reset=reset, stateful=fault == "stateful")
    if fault == "stages":
        stages = {"copy": lambda: np.copyto(out, x), "add": lambda: np.add(out, x, out=out)}
        return Run(lambda: [stage() for stage in stages.values()][-1], stages=stages)
    if fault == "alters_inputs":
        np.multiply(x, 2, out=out)
        x[:] = 0
        return out.copy
    return {
        "none": lambda: 2 * x,
        "raises": lambda: 1 / 0,
        "wrong": lambda: 2.001 * x,
        "nan": lambda: np.where(x > 0.5, np.nan, 2 * x),
        "shape": lambda: (2 * x)[:, None],
        "returns_nothing": lambda: None,
        "writes_nothing": lambda: out,
        "segfaults": lambda: ctypes.string_at(0),
        "exits": lambda: os._exit(0),
        "quits": sys.exit,
        "hangs": lambda: time.sleep(1000),
        "huge_array": lambda: np.empty(2**60, np.uint8),
        "killed": lambda: os.kill(os.getpid(), 9),
    }[fault]
