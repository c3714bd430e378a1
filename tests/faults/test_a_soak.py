"""Seeded kills across the stages. Its name has it start first, since it is the longest test."""

import os
import random
import signal
import time
from contextlib import suppress

import psutil
from lab import Lab

KILLS = 200
VICTIMS = {
    "starting job": 30,
    "measuring job": 45,
    "snakemake": 7,
    "everything": 8,
    "aggregate": 5,
    "report": 5,
}
SHARD = 12


def step(run, name):
    with suppress(psutil.Error):
        for child in psutil.Process(run.pid).children(recursive=True):
            if child.cmdline()[3:5] == ["kernelsweep.pipeline.steps", name]:
                return child
    return None


def strike(lab, run, victim, rng):
    """Whether the run lasted until the blow."""
    if victim in ("snakemake", "everything"):
        time.sleep(rng.uniform(0, 4))
        if alive := run.poll() is None:
            (os.kill if victim == "snakemake" else os.killpg)(run.pid, signal.SIGKILL)
            run.wait()
        return alive
    calls = lab.calls().total()
    while run.poll() is None:
        process = step(run, "measure" if victim.endswith("job") else victim)
        if process and (victim != "measuring job" or lab.calls().total() > calls):
            time.sleep(rng.uniform(0, 0.15 if victim == "measuring job" else 0.8))
            with suppress(psutil.Error):
                process.kill()
                process.wait(5)
                return True
        time.sleep(0.02)
    return False


def test_random_kills_end_with_the_points_of_a_clean_run(laptop, tmp_path):
    rng = random.Random(1)
    victims = rng.choices(list(VICTIMS), list(VICTIMS.values()), k=KILLS)
    # Those of one stage come in batches, or most of the time would go on reaching the next.
    victims = [
        each for i in range(0, KILLS, 50) for each in sorted(victims[i : i + 50], key=list(VICTIMS).index)
    ]
    run, points = None, 0
    for victim in victims:
        while not (run and strike(laptop, run, victim, rng)):
            if victim in ("aggregate", "report"):
                (laptop.folder / "results/s/study.nc").unlink(missing_ok=True)
                (laptop.folder / "results/s/report.html").unlink(missing_ok=True)
            elif victim.endswith("job"):
                points = max(points, len(laptop.stored()) + 8 * SHARD)
            laptop.configure(measure=f"shard_size: {SHARD}", points=points)
            run = laptop.begin("all")
    run.wait()
    laptop.sweep(target="all")

    study, calls = laptop.dataset(), laptop.calls()
    assert calls.total() - points <= sum(each not in ("aggregate", "report") for each in victims)
    laptop.check(again=(calls - type(calls)(range(points))).elements())
    assert (laptop.folder / "results/s/report.html").exists()
    with Lab(tmp_path / "clean") as clean:
        clean.configure(points=points)
        clean.sweep()
        assert study.point_id.values.tolist() == clean.dataset().point_id.values.tolist()
