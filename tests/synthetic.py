"""Studies with a known truth, made by the real store."""

from kernelsweep.store import aggregate, dataset, journal


def record(point_id, seconds, status="ok", at=0, **fields):
    times = {"seconds": seconds, "seconds_low": seconds * 0.999, "seconds_high": seconds * 1.001}
    times |= {
        "sample_seconds": [seconds],
        "setup_seconds": 0,
        "fetch_seconds": 0,
        "first_call_seconds": seconds,
    }
    facts = {"device": "Chip", "backend": "cpu", "cache": "cold", "timer": "host", "host": "n1", "error": 0}
    return {"point_id": point_id, "status": status, "measured_at": 1.8e9 + at} | times | facts | fields


def study_of(folder, points, focus=None):
    """`points` holds (axes, seconds) or (axes, seconds, fields). `size` is the problem axis."""
    points = [(axes, seconds, dict(*fields)) for axes, seconds, *fields in points]
    for i, (_, seconds, fields) in enumerate(points):
        if fields.get("status") != "pending":
            journal.append(folder / "store/job.jsonl", record(str(i), seconds, **fields))
    axes = {
        name: {"role": "problem" if name == "size" else "tuning", "values": [p[0].get(name) for p in points]}
        for name in dict.fromkeys(name for point in points for name in point[0])
    }
    manifest = {"study": "s", "kernel": "k", "kernel_digest": "0", "focus": focus or {}, "axes": axes}
    manifest["ids"] = list(map(str, range(len(points))))
    manifest["targets"] = ["gpu" if point[2].get("backend") == "cuda" else "cpu" for point in points]
    dataset.write(aggregate.aggregate(folder / "store", manifest), folder / "study.nc")
    return dataset.read(folder / "study.nc")
