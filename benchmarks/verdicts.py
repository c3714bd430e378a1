"""How often the verdicts are wrong, on real measurements.

python benchmarks/verdicts.py ties gpu|cpu FOLDER      identical variants, and ones that differ a little
python benchmarks/verdicts.py compare gpu|cpu FOLDER   unchanged code, measured under four tags
"""

import subprocess
import sys
from collections import Counter
from itertools import permutations
from pathlib import Path

import yaml

import kernelsweep
from kernelsweep.analysis.comparison import compare
from kernelsweep.analysis.results import Results

TWINS = str(Path(__file__).with_name("twins.py").resolve())
TAGS = "abcd"
TIMES = ("seconds", "seconds_low", "seconds_high", "rematch_seconds", "rematch_round_seconds")


def run(folder, studies, *options):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.yaml").write_text(yaml.safe_dump({"studies": studies}))
    command = [sys.executable, "-m", "kernelsweep", "run", "study.yaml", "datasets", *options]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return lambda name: Results(kernelsweep.open(folder / "results" / name))


def ties(target, folder):
    sizes = [10_000, 300_000, 3_000_000] + [12_000_000] * (target == "gpu")
    grid = {"size": sizes, "extra": 0, "twin": [0, 1], "trial": {"from": 1, "to": 25, "step": 1}}
    unequal = {"size": 3_000_000, "extra": [0.02, 0.05, 0.2], "trial": {"from": 1, "to": 8, "step": 1}}
    study = {"kernel": TWINS, "targets": target, "grid": [grid, grid | unequal]}
    caches = ("cold", "warm")
    load = run(folder, {cache: study | {"measure": {"cache": cache}} for cache in caches})
    for cache in caches:
        groups = {}
        for contest in load(cache).contests:
            groups.setdefault((contest.problem["extra"], contest.problem["size"]), []).append(contest)
        for (extra, size), contests in sorted(groups.items()):
            tied = sum(bool(contest.ties) for contest in contests)
            seconds = contests[0].best["seconds"]
            print(
                f"{cache}, {size:>10,} items, {seconds * 1e6:7.1f} µs, {extra:4.0%} more work: "
                f"{tied} of {len(contests)} tie"
            )


def false_alarms(target, folder):
    sizes = {"from": 2**8, "to": 2**22, "times": 4}
    volume = {
        "size": sizes,
        "layout": ["aos", "soa"],
        "precision": ["float32", "float64"],
        "block_size": [128, 512],
    }
    lbm = {"size": [48, 160], "steps": 40, "collision": "bgk", "steps_per_pass": 1, "layout": ["soa", "aos"]}
    studies = {
        "cold": {"kernel": "volume", "targets": target, "grid": volume},
        "warm": {"kernel": "volume", "targets": target, "grid": volume, "measure": {"cache": "warm"}},
        "lbm": {"kernel": "lbm", "targets": target, "grid": lbm},
    }
    for tag in TAGS:
        load = run(folder, studies, "--config", f"tag={tag}")
    count_verdicts([[load(f"{tag}/{name}") for tag in TAGS] for name in studies])


def count_verdicts(studies):
    """Each study has its results under each tag."""
    for factor in (1, 1.07, 1.1):
        verdicts = Counter()
        for old, new in (pair for tags in studies for pair in permutations(tags, 2)):
            slowed = new.dataset.assign({name: new.dataset[name] * factor for name in TIMES})
            verdicts.update(change.verdict for change in compare(old, Results(slowed), 0.05))
        print(f"new times × {factor}: {dict(verdicts)}")


if __name__ == "__main__":
    {"ties": ties, "compare": false_alarms}[sys.argv[1]](sys.argv[2], Path(sys.argv[3]))
