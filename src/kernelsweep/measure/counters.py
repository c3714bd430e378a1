"""Hardware counters of one call of a point, from Nsight Compute, in a process of its own."""

import csv
import math
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import dropwhile
from pathlib import Path
from typing import Any

from kernelsweep.measure.supervisor import START_SECONDS, storable
from kernelsweep.study.identity import Point
from kernelsweep.study.shards import Shard
from kernelsweep.variables import COUNTERS

MOST_LAUNCHES = 200  # Each is replayed several times.

# Each quantity is the sum of these metrics over the call's launches.
_METRICS = {
    "dram": ("dram__bytes_read.sum", "dram__bytes_write.sum"),
    "hits": ("lts__t_sectors_lookup_hit.sum",),
    "misses": ("lts__t_sectors_lookup_miss.sum",),
    "sectors": tuple(f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum" for op in ("ld", "st")),
    "requests": tuple(f"l1tex__t_requests_pipe_lsu_mem_global_op_{op}.sum" for op in ("ld", "st")),
    "conflicts": ("l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",),
    "instructions": ("smsp__inst_executed.sum",),
    "lanes": ("smsp__thread_inst_executed.sum",),
}


def profile(shard: Shard, point: Point, device: str) -> dict[str, Any]:
    """The point's `counter_` fields. Where there are no counters, `counter_message` says why."""
    if not (ncu := shutil.which("ncu")):
        return _missing("Nsight Compute's `ncu` is not on the job's PATH")
    with tempfile.TemporaryDirectory() as folder:
        request, log, output = (Path(folder, name) for name in ("request", "log", "output"))
        request.write_bytes(pickle.dumps((shard.model_copy(update={"contests": []}), point, device)))
        options = {
            "metrics": ",".join(name for names in _METRICS.values() for name in names),
            "launch-count": MOST_LAUNCHES + 1,
            "profile-from-start": "off",
            "clock-control": "none",
            "cache-control": "all" if shard.measure.cache == "cold" else "none",
            "print-units": "base",
            "log-file": log,
        }
        command = [ncu, "--csv", *(f"--{name}={value}" for name, value in options.items())]
        command += [sys.executable, "-P", "-m", "kernelsweep.measure.profiled", str(request)]
        seconds = START_SECONDS + shard.measure.timeout
        with output.open("w") as stream:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                env=os.environ | {"LC_NUMERIC": "C"},
                process_group=0,
            )
        try:
            code = process.wait(seconds)
        except subprocess.TimeoutExpired:
            return _missing(f"Nsight Compute gave no answer within {seconds:g} s")
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        lines = [
            line
            for path in (log, output)
            if path.exists()
            for line in path.read_text(errors="replace").splitlines()
        ]
    return _missing(_reason(lines)) if code else parse(lines)


def parse(lines: list[str]) -> dict[str, Any]:
    """From ncu's CSV, which has a row for each launch and metric."""
    values, launches = defaultdict(list), set()
    table = dropwhile(lambda line: not line.startswith('"ID",'), lines)
    for row in csv.DictReader(line for line in table if re.match(r'"(ID|\d+)",', line)):
        launches.add(row["ID"])
        text = (row.get("Metric Value") or "n/a").replace(",", "")
        values[row["Metric Name"]].append(math.nan if text == "n/a" else float(text))
    if not launches:
        return _missing(_reason(lines))
    total = {key: sum(sum(values[name] or [math.nan]) for name in names) for key, names in _METRICS.items()}
    fields: dict[str, Any] = _missing("") | {
        "counter_l2_hit_rate": _ratio(total["hits"], total["hits"] + total["misses"]),
        "counter_sectors_per_request": _ratio(total["sectors"], total["requests"]),
        "counter_active_lanes": _ratio(total["lanes"], total["instructions"]),
    }
    if len(launches) > MOST_LAUNCHES:
        return fields | {
            "counter_message": f"a call of over {MOST_LAUNCHES} launches has ratios, but no totals"
        }
    return fields | {
        "counter_dram_bytes": total["dram"],
        "counter_sectors": total["sectors"],
        "counter_bank_conflicts": total["conflicts"],
        "counter_instructions": total["instructions"],
    }


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def _missing(message: str) -> dict[str, Any]:
    return dict.fromkeys(COUNTERS) | {"counter_message": storable(message)}


def _reason(lines: list[str]) -> str:
    if any("ERR_NVGPUCTRPERM" in line for line in lines):
        return "this user is not permitted to read the GPU's counters (ERR_NVGPUCTRPERM)"
    said = [line for line in lines if line.strip() and not line.startswith(("==PROF==", '"'))]
    return f"Nsight Compute failed: {' '.join(said[-4:]) or 'it printed nothing'}"
