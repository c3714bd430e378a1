"""What a measure job does with its shard: points, a search and rematches, or counters."""

import uuid
from collections.abc import Callable
from importlib import import_module

from kernelsweep.errors import OutOfTime
from kernelsweep.files import read_json
from kernelsweep.measure.supervisor import Supervisor
from kernelsweep.store import addenda, index, journal, retried, searched
from kernelsweep.study.folders import Folders
from kernelsweep.study.identity import Point
from kernelsweep.study.leaders import rematches_due
from kernelsweep.study.shards import Shard, by_problem


def measure(shard: Shard, cores: int, granted_bytes: float, deadline: Callable[[], float]) -> None:
    """Raises OutOfTime at the `deadline`, with all that it has measured in a shard file."""
    store = Folders(shard.root).store(shard.study)
    path = store / f"{shard.prefix}{uuid.uuid4().hex[:8]}{journal.SUFFIX}"
    late = None
    try:
        with Supervisor(shard, cores, granted_bytes, deadline) as supervisor, journal.Writer(path) as writer:
            # While the worker starts, and not on the allocation's time once it has ended.
            from kernelsweep.store.shard import finish

            for needed_later in ("scipy.special", "netCDF4"):
                import_module(needed_later)
            _work(shard, supervisor, writer)
    except OutOfTime as error:
        late = error
    if path.exists():
        finish(path, shard.points or shard.contests[0])
    if late:
        raise late


def _work(shard: Shard, supervisor: Supervisor, writer: journal.Writer) -> None:
    store = Folders(shard.root).store(shard.study)
    own = index.newest(store, (shard.prefix, *shard.inherits))  # From earlier attempts at this work.
    own = retried.without(own, retried.read(store)) if shard.inherits else own
    problems = {each[0].problem_key: each for each in by_problem(p for p in shard.points if p.id not in own)}
    contests = {variants[0].problem_key: variants for variants in shard.contests}
    others = {point.id for variants in shard.contests for point in variants} - {p.id for p in shard.points}
    if shard.searches or not others <= shard.known.keys():
        stored = index.newest(store)
    else:
        stored = index.amended(shard.known | own, store, (shard.prefix, *shard.inherits))
    rematches = addenda.new_file(store, shard.prefix)

    def record_all(variants: list[Point]) -> None:
        for record in supervisor.records(variants) if variants else ():
            writer.append(record)
            stored[record["point_id"]] = index.summarise(record)
            print(record["status"], record["axes"], record["message"], flush=True)

    for key in problems | contests:
        record_all(problems.get(key, []))
        if shard.searches:
            from kernelsweep.study.rounds import rounds

            [[contests[key]]] = searched.tried(store, [shard.searches])
            if any(point.id not in stored for point in contests[key]):  # Another run's job has added them.
                stored |= index.newest(store)
            for points in rounds(shard.searches, shard.question, contests[key], stored):
                supervisor.compile(points)
                record_all(points)
        for leaders in rematches_due(
            contests.get(key, []), stored, shard.measure, shard.question, shard.retry
        ):
            fields = supervisor.rematch(leaders, [stored[point.id] for point in leaders])
            keys = [(point.id, stored[point.id].moment) for point in leaders]
            addenda.append(rematches, dict(zip(keys, fields, strict=True)))


def profile(shard: Shard) -> None:
    """Reads the counters of the variants that the findings will speak of."""
    from kernelsweep.analysis.contrasts import worth_profiling
    from kernelsweep.analysis.results import Results, model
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
            found = counters.profile(shard, point, model(row["device"]))
            fields[point.id, stored[point.id].moment] = found | {"profile": shard.profile}
            print(point.axes, found, flush=True)
    addenda.append(addenda.new_file(store, shard.prefix), fields)
