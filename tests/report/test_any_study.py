import json
import random
import re
from itertools import product

import numpy as np
import pytest
from synthetic import GPU, noisy, results_of

from kernelsweep.report import tables
from kernelsweep.report.findings import tell
from kernelsweep.report.outputs import write_answers

AXES = {
    "size": [1, 10, 100, 1000, 0.5, 0, -4, None],
    "shape": ["4x4", 16, "8x2"],
    "block": [0, 32, 64, 128, -1, None],
    "flag": [True, False, None],
    "count": ["a", "b", 3],
    "threads": [1, 2, 4, None],
    "gpus": [1, 2],
}
FIELDS = ("work_items", "work_bytes", "work_flops", "throughput", "error", "local_bytes", "spill_bytes")
FIELDS += ("occupancy", "launch_waves", "footprint_bytes", "stage_a", "stage_b", "counter_dram_bytes")


def any_study(seed):
    pick, rng = random.Random(seed), np.random.default_rng(seed)
    axes = {
        name: pick.sample(AXES[name], pick.randint(1, len(AXES[name]))) for name in pick.sample([*AXES], 3)
    }
    declared, points = pick.sample(FIELDS, pick.randint(0, len(FIELDS))), []
    for values, place in product(product(*axes.values()), pick.sample([GPU, GPU | {"device": "Old"}, {}], 2)):
        seconds = 10 ** pick.uniform(-5, pick.choice([-4.99, 0]))
        fields = place | {name: pick.choice([0, 1e-3, 0.5, 64, 1e9]) for name in declared}
        fields |= {"status": pick.choice(["ok"] * 6 + ["unchecked", "wrong"])}
        fields |= {"rounds": noisy(seconds, rng, 0.02, 5)} if pick.random() < 0.2 else {}
        points.append((dict(zip(axes, values, strict=True)), seconds, fields))
    defaults = {name: values[0] for name, values in axes.items() if name not in ("size", "shape")}
    question = {"max_error": pick.choice([None, None, 0, 1]), "counters": pick.random() < 0.3}
    question |= {"x": pick.choice([None, *axes]), "color": pick.choice([None, *axes]), "heatmap": [*axes][:2]}
    return results_of(points, defaults={"gpu": defaults, "cpu": defaults}, **question)


@pytest.mark.parametrize("seed", range(100))
def test_any_study_is_told_and_drawn(seed, tmp_path):
    results = any_study(seed)
    story = tell(results)
    write_answers(results, story, tmp_path)
    anchors = {figure.name for figure in story.figures} | {"points", "failures", "provenance"}
    assert story.leading and {finding.anchor for finding in story.findings} <= anchors
    assert [f.text for f in story.findings if re.search(r"\b(nan|inf|None)\b", f.text)] == []
    json.dumps([figure.draw() for figure in story.figures], allow_nan=False)
    assert tables.points(results)["count"] == len(results.table)
