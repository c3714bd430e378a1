"""The fields of a point's record that follow from its work, its metrics, its check and its samples."""

from collections.abc import Mapping
from typing import Any

from kernelsweep.interface import Work, Wrong, check_label
from kernelsweep.measure.sampling import Timing, interval
from kernelsweep.variables import METRIC_PREFIX


def of_work(work: Work) -> dict[str, Any]:
    amounts = {"work_items": work.items, "work_bytes": work.bytes, "work_flops": work.flops}
    fields: dict[str, Any] = {name: float(amount) for name, amount in amounts.items() if amount is not None}
    precision = str(work.precision or "") if work.flops is not None else ""
    return fields | {"work_unit": str(work.unit), "work_precision": precision}


def of_metrics(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """Each is a number, or a number and its units."""
    fields: dict[str, Any] = {"units": {}}
    for name, given in metrics.items():
        check_label(name)
        value, units = given if isinstance(given, tuple) else (given, "1")
        fields[f"{METRIC_PREFIX}{name}"], fields["units"][f"{METRIC_PREFIX}{name}"] = float(value), str(units)
    return fields


def of_timing(timing: Timing, timer: str, record: Mapping[str, Any]) -> dict[str, Any]:
    """With the rates of the work that is in the `record`."""
    seconds, (low, high) = timing.median, interval(timing.samples)
    fields = {"seconds": seconds, "seconds_low": low, "seconds_high": high, "timer": timer}
    rates = {"throughput": "work_items", "bandwidth": "work_bytes"}
    fields |= {rate: record[amount] / seconds for rate, amount in rates.items() if amount in record}
    return fields | {"sample_seconds": timing.samples, "stop_reason": timing.stop_reason}


def of_success(checked: bool, lack: str) -> dict[str, Any]:
    return {"status": "ok"} if checked else {"status": "unchecked", "message": lack}


def judge(record: dict[str, Any], error: float, limit: float) -> None:
    """Keeps the worst error so far, and raises Wrong for one that does not pass."""
    if not error <= record.get("error", -1):
        record |= {"error": error, "error_limit": limit}
    if error != error:
        raise Wrong("the error is NaN: the result, or what it is compared with, holds one")
    if error > limit:
        raise Wrong(f"the error is {error:.3g}, over the limit of {limit:.3g}")
