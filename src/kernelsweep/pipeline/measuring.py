"""What a measure job does with its shard: points, a search and rematches, or counters."""

import uuid
from collections import Counter
from importlib import import_module

from kernelsweep.files import read_json
from kernelsweep.measure.supervisor import Supervisor
from kernelsweep.store import addenda, index, journal, searched
from kernelsweep.study.folders import Folders
from kernelsweep.study.identity import Point
from kernelsweep.study.leaders import rematches_due
from kernelsweep.study.shards import Shard, by_problem


def measure(shard: Shard, cores: int, granted_bytes: float) -> Counter[str]:
    """Gives the count of each status among the points that the job has measured."""
    store = Folders(shard.root).store(shard.study)
    own = index.newest(store, shard.prefix)  # From earlier attempts at this job.
    remaining = [point for point in shard.points if point.id not in own]
    contests = {variants[0].problem_key: variants for variants in shard.contests}
    others = {point.id for variants in shard.contests for point in variants} - {p.id for p in shard.points}
    stored = index.newest(store) if others or shard.searches else dict(own)
    path = store / f"{shard.prefix}{uuid.uuid4().hex[:8]}{journal.SUFFIX}"
    rematches = addenda.new_file(store, shard.prefix)
    problems = {variants[0].problem_key: variants for variants in by_problem(remaining)}

    def record_all(variants: list[Point]) -> None:
        for record in supervisor.records(variants) if variants else ():
            journal.append(path, record)
            stored[record["point_id"]] = own[record["point_id"]] = index.summarise(record)
            print(record["status"], record["axes"], record["message"], flush=True)

    with Supervisor(shard, cores, granted_bytes) as supervisor:
        # While the worker starts, and not on the allocation's time once it has ended.
        from kernelsweep.store.shard import finish

        for needed_later in ("scipy.special", "netCDF4"):
            import_module(needed_later)
        for key in problems | contests:
            record_all(problems.get(key, []))
            if shard.searches:
                from kernelsweep.study.rounds import rounds

                [[contests[key]]] = searched.tried(store, [shard.searches])
                for points in rounds(shard.searches, shard.question, contests[key], stored):
                    supervisor.compile(points)
                    record_all(points)
            due = rematches_due(contests.get(key, []), stored, shard.measure, shard.question, shard.retry)
            for device, leaders in due.items():
                fields = supervisor.rematch(device, leaders, [stored[point.id].timer for point in leaders])
                keys = [(point.id, stored[point.id].moment) for point in leaders]
                addenda.append(rematches, dict(zip(keys, fields, strict=True)))
    if path.exists():
        finish(path, shard.points or shard.contests[0])
    return Counter(record.status for record in own.values())


def profile(shard: Shard) -> None:
    """Reads the counters of the variants that the findings will speak of."""
    from kernelsweep.analysis.contrasts import worth_profiling
    from kernelsweep.analysis.results import Results
    from kernelsweep.measure import counters
    from kernelsweep.store.aggregate import aggregate

    folders = Folders(shard.root)
    store, points = folders.store(shard.study), {p.id: p for variants in shard.contests for p in variants}
    for variants in searched.tried(store, [shard.searches])[0] if shard.searches else ():
        points |= {point.id: point for point in variants}
    results, stored = Results(aggregate(store, read_json(folders.manifest(shard.study)))), index.newest(store)
    fields = {}
    for row in worth_profiling(results, shard.target):
        if point := points.get(row["point_id"]):
            found = counters.profile(shard, point, row["device"])
            fields[point.id, stored[point.id].moment] = found | {"profile": shard.profile}
            print(point.axes, found, flush=True)
    addenda.append(addenda.new_file(store, shard.prefix), fields)
