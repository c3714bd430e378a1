import socket

from distributed import LocalCluster


def test_the_store_is_reduced_on_the_configs_cluster(laptop):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with LocalCluster(n_workers=1, **options) as cluster, cluster.get_client() as client:
        laptop.configure(measure="shard_size: 3", more=f"dask: {{scheduler: '{cluster.scheduler_address}'}}")
        laptop.sweep()
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    laptop.check(again=())


def test_a_scheduler_that_does_not_answer_is_named(laptop):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*own.getsockname())
        laptop.configure(points=1, more=f"dask: {{scheduler: '{address}'}}")
        assert f"cannot reach the dask scheduler at {address}" in laptop.sweep(code=1)
    laptop.configure(points=1)
    laptop.sweep()
    laptop.check(again=())
