"""How near each way of searching comes to the optimum of a recorded exhaustive sweep, on 5% of its points.

python benchmarks/search.py [RECORDING...]

A recording is the `points.csv` of matmul/study.yaml, or its axes and `seconds`. This needs no GPU.
"""

import json
import random
import sys
import tempfile
import warnings
from contextlib import redirect_stdout
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from kernelsweep.study.config import parse
from kernelsweep.study.document import Document
from kernelsweep.study.points import Studies
from kernelsweep.study.surrogate import ROUND, propose

FOLDER = Path(__file__).parent / "matmul"
SEEDS = range(100, 130)
PEERS = ("genetic_algorithm", "pso", "simulated_annealing", "dual_annealing", "diff_evo", "greedy_ils")
PEERS += ("greedy_mls", "hybrid_vndx", "adaptive_tabu_greywolf", "firefly_algorithm", "bayes_opt")


def space():
    document = Document.read(FOLDER / "study.yaml")
    document.content["studies"]["matmul"]["search"] = {"budget": "1"}
    return Studies(document, parse(document), has_gpu=True).expand("matmul").searches[0]


class Contest:
    def __init__(self, recording):
        self.searches = space()
        self.lattice = self.searches.lattice
        self.columns = {name: column for name, column in self.lattice.grids[0].items() if len(column) > 1}
        rows = pd.read_csv(recording).set_index(list(self.columns))
        self.slowness = (rows.seconds / rows.seconds.min()).to_dict()
        self.budget = len(rows) // 20

    def of(self, points):
        return [self.slowness[tuple(point[name] for name in self.columns)] for point in points]

    def search(self, seed):
        tried, spread = [], self.lattice.spread(self.searches.first, seed)
        while left := self.budget - len(tried):
            speeds = [1 / slowness for slowness in self.of(tried)]
            tried += propose(self.lattice, spread, tried, speeds, min(left, ROUND), seed)
        return self.of(tried)

    def sample(self, seed):
        return self.of(islice(self.lattice.spread(self.searches.first, seed), self.budget))

    def random(self, seed):
        return random.Random(seed).sample(list(self.slowness.values()), self.budget)

    def optuna(self, seed):
        """Its TPE sampler. A proposal that is known or not allowed is changed at random, for free."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True, n_startup_trials=2 * ROUND)
        study, rng, seen = optuna.create_study(sampler=sampler), random.Random(seed), {}
        ranges = {n: optuna.distributions.IntDistribution(0, len(c) - 1) for n, c in self.columns.items()}
        while len(seen) < self.budget:
            trial = study.ask(ranges)
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
            at = dict(trial.params)
            while (
                key := tuple(c[at[n]] for n, c in self.columns.items())
            ) in seen or key not in self.slowness:
                name = rng.choice(list(at))
                at[name] = rng.randrange(len(self.columns[name]))
            seen[key] = self.slowness[key]
            study.add_trial(optuna.trial.create_trial(params=at, distributions=ranges, value=seen[key]))
        return list(seen.values())

    def kernel_tuner(self, strategy, seed):
        """In its own simulation mode."""
        import kernel_tuner

        random.seed(seed)
        np.random.seed(seed)
        parameters = {name: list(map(int, column)) for name, column in self.columns.items()}
        cache = {"device_name": "Simulation", "kernel_name": "matmul", "problem_size": 1, "objective": "time"}
        cache |= {"tune_params_keys": list(parameters), "tune_params": parameters, "cache": {}}
        for key, slowness in self.slowness.items():
            values = dict(zip(parameters, map(int, key), strict=True))
            cache["cache"][",".join(map(str, values.values()))] = values | {"time": slowness}
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file, redirect_stdout(None):
            json.dump(cache, file)
            file.flush()
            results, _ = kernel_tuner.tune_kernel(
                *("matmul", "__global__ void matmul() {}", 1, [], parameters),
                restrictions=list(self.searches.study.where),
                strategy=strategy,
                strategy_options={"max_fevals": self.budget},
                cache=file.name,
                simulation_mode=True,
                quiet=True,
            )
        seen = {tuple(each[name] for name in parameters): each["time"] for each in results if "time" in each}
        return [time for time in seen.values() if isinstance(time, float)][: self.budget]


def main(recording):
    contest = Contest(recording)
    print(f"{recording}: {contest.budget} of {len(contest.slowness):,} points, {len(SEEDS)} seeds")
    print(f"{'':<38}{'within 2%':>10}{'median':>9}{'worst':>9}{'at half the budget':>20}")
    ways = {"search": contest.search, "sample": contest.sample, "random": contest.random}
    ways["Optuna"] = contest.optuna
    ways |= {f"Kernel Tuner, {n}": lambda seed, n=n: contest.kernel_tuner(n, seed) for n in PEERS}
    for name, way in ways.items():
        runs = [way(seed) for seed in SEEDS]
        gaps, early = (
            np.array([min(run[:count]) - 1 for run in runs]) for count in (None, contest.budget // 2)
        )
        figures = (
            f"{(gaps <= 0.02).sum():>10}{np.median(gaps):>9.1%}{gaps.max():>9.1%}{(early <= 0.02).sum():>20}"
        )
        print(f"{name:<38}{figures}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for path in sys.argv[1:] or sorted(FOLDER.glob("*.csv.gz")):
        main(path)
