from hypothesis import given
from hypothesis import strategies as st
from synthetic import record

from kernelsweep.store.index import summarise
from kernelsweep.study.identity import Point
from kernelsweep.study.plan import pending
from kernelsweep.study.shards import allocate, by_problem, pack

SHARD_POINTS = 256


def point(name="a", problem=0, **tuning):
    return Point(name, "gpu", {"size": problem}, tuning)


@given(st.lists(st.integers(1, 700), max_size=8))
def test_packing_loses_nothing_and_splits_only_what_cannot_fit(sizes):
    points = [point(f"{p}.{v}", p) for v in range(700) for p, size in enumerate(sizes) if v < size]
    shards = list(pack((variants, SHARD_POINTS) for variants in by_problem(points)))
    assert sorted(p.id for shard in shards for p in shard) == sorted(p.id for p in points)
    assert all(0 < len(shard) <= SHARD_POINTS for shard in shards)
    for problem, size in enumerate(sizes):
        holding = [shard for shard in shards if any(p.problem["size"] == problem for p in shard)]
        assert len(holding) == -(-size // SHARD_POINTS)


def test_axes_set_the_allocation():
    def asked(resources, **tuning):
        return allocate("cuda", {"cpus_per_gpu": 2} | resources, "", point(**tuning)).resources

    assert allocate("cuda", {}, "", point()).resources == {"gpu": 1, "cpus_per_task": 4}
    assert asked({"gpu": 1}, gpus=4, nodes=2) == {"cpus_per_gpu": 2, "gpu": 4, "nodes": 2}
    assert asked({}, gpus=2) == {"cpus_per_gpu": 2, "gpu": 2, "nodes": 1}
    assert asked({"gres": "gpu:a100:1"}, gpus=2) == {"cpus_per_gpu": 2, "gres": "gpu:a100:2"}
    assert asked({"gres": "gpu:1"}, gpus=2) == {"cpus_per_gpu": 2, "gres": "gpu:2"}
    on_cpu = allocate("cpu", {"cpus_per_task": 16}, "", point(threads=3))
    assert (on_cpu.cores, on_cpu.resources) == (3, {"cpus_per_task": 3})
    assert allocate("cpu", {"cpus_per_task": 16}, "", point()).cores == 16


def test_what_a_retry_measures():
    points = [point(name) for name in "abcd"]
    stored = {"a": "ok", "b": "unchecked", "c": "timeout"}
    stored = {key: summarise(record(key, 1, status)) for key, status in stored.items()}
    chosen = {
        retry: "".join(p.id for p in pending(points, stored, retry)) for retry in (None, "failed", "all")
    }
    assert chosen == {None: "d", "failed": "cd", "all": "abcd"}
