"""What a measure job does with its shard: points and rematches, or counters."""

import uuid
from collections import Counter
from importlib import import_module

from kernelsweep.files import read_json
from kernelsweep.measure.supervisor import Supervisor
from kernelsweep.store import addenda, index, journal
from kernelsweep.study.folders import Folders
from kernelsweep.study.leaders import rematches_due
from kernelsweep.study.shards import Shard, by_problem


def measure(shard: Shard, cores: int, granted_bytes: float) -> Counter[str]:
    """Gives the count of each status among the shard's points."""
    store = Folders(shard.root).store(shard.study)
    stored = index.newest(store, shard.prefix)  # From earlier attempts at this job.
    remaining = [point for point in shard.points if point.id not in stored]
    contests = {variants[0].problem_key: variants for variants in shard.contests}
    if {point.id for variants in shard.contests for point in variants} - {point.id for point in shard.points}:
        stored = index.newest(store)
    path = store / f"{shard.prefix}{uuid.uuid4().hex[:8]}{journal.SUFFIX}"
    rematches = addenda.new_file(store, shard.prefix)
    problems = {variants[0].problem_key: variants for variants in by_problem(remaining)}

    with Supervisor(shard, cores, granted_bytes) as supervisor:
        # While the worker starts, and not on the allocation's time once it has ended.
        from kernelsweep.store.shard import finish

        import_module("scipy.special")
        for key in problems | contests:
            for record in supervisor.records(problems[key]) if key in problems else ():
                journal.append(path, record)
                stored[record["point_id"]] = index.summarise(record)
                print(
                    record["status"],
                    record["axes"],
                    record["message"],
                    record.get("solve_command", ""),
                    flush=True,
                )
            due = rematches_due(contests.get(key, []), stored, shard.measure, shard.question, shard.retry)
            for device, leaders in due.items():
                fields = supervisor.rematch(device, leaders, [stored[point.id].timer for point in leaders])
                keys = [(point.id, stored[point.id].moment) for point in leaders]
                addenda.append(rematches, dict(zip(keys, fields, strict=True)))
    if remaining:
        finish(path, shard.points)
    return Counter(stored[point.id].status for point in shard.points)


def profile(shard: Shard) -> None:
    """Reads the counters of the variants that the findings will speak of."""
    from kernelsweep.analysis.contrasts import worth_profiling
    from kernelsweep.analysis.results import Results
    from kernelsweep.measure import counters
    from kernelsweep.store.aggregate import aggregate

    folders = Folders(shard.root)
    store, points = folders.store(shard.study), {p.id: p for variants in shard.contests for p in variants}
    results, stored = Results(aggregate(store, read_json(folders.manifest(shard.study)))), index.newest(store)
    fields = {}
    for row in worth_profiling(results, shard.contests[0][0].target):
        if point := points.get(row["point_id"]):
            found = counters.profile(shard, point, row["device"])
            fields[point.id, stored[point.id].moment] = found | {"profile": shard.profile}
            print(point.axes, found, flush=True)
    addenda.append(addenda.new_file(store, shard.prefix), fields)
