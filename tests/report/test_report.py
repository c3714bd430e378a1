import re
from xml.etree import ElementTree

import pytest
from synthetic import study_of

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.winners import winners
from kernelsweep.report import words
from kernelsweep.report.findings import findings
from kernelsweep.report.page import write_report

GPU = {"backend": "cuda", "device": "Card", "context_seconds": 0.4}


def race(folder):
    """The GPU takes 10 µs at any size, and 2 ns an item to upload. The CPU takes 1 ns an item."""
    points = []
    for size in (10**power for power in range(2, 8)):
        for scheme, factor in (("fused", 1), ("serial", 3)):
            for formula, noise in (("long", 1.002), ("short", 1)):
                seconds = 1e-5 * factor * noise
                fields = GPU | {
                    "setup_seconds": 2e-9 * size,
                    "throughput": size / seconds,
                    "work_unit": "cells",
                }
                points.append(({"size": size, "scheme": scheme, "formula": formula}, seconds, fields))
        points.append(({"size": size}, 1e-9 * size, {"throughput": 1e9, "work_unit": "cells"}))
    return Results(study_of(folder, points, focus={"size": 10**6}))


def test_the_findings_state_the_truth(tmp_path):
    told = "\n".join(findings(race(tmp_path)))
    assert "Fastest on gpu (Card) at size=1000000: scheme=fused, formula=short, in 10.0 µs" in told
    assert "100× faster (10.0 µs against 1.00 ms)" in told
    assert "2.01× slower (2.01 ms against 1.00 ms)" in told
    assert (
        "the kernel alone leads from size ≈ 10,000; with set-up and transfers it is still 2.00× slower"
        in told
    )
    assert "scheme=serial takes 3.00× as long; no clear difference comes from formula (0.2%)" in told


def test_only_usable_points_win_and_devices_stay_apart(tmp_path):
    points = [
        ({"block": 1}, 1, {"status": "wrong"}),
        ({"block": 2}, 2),
        ({"block": 3}, 2.001),
        ({"block": 4}, 3),
    ]
    points.append(({"block": 5}, 9, {"device": "Old chip", "status": "unchecked"}))
    results = Results(study_of(tmp_path, points))
    assert [(w["device"], w["settings"], w["ties"], w["status"]) for w in winners(results)["best"]] == [
        ("Chip", {"block": 2}, [{"block": 3}], "ok"),
        ("Old chip", {"block": 5}, [], "unchecked"),
    ]
    assert "Unchecked" in findings(results)[1]


def test_noise_in_the_upload_does_not_pick_a_slow_kernel(tmp_path):
    times = {"fast": (1, 110), "slow": (3, 100), "repacked": (0.5, 200)}
    points = [({"way": way}, seconds, {"setup_seconds": setup}) for way, (seconds, setup) in times.items()]
    (contest,) = Results(study_of(tmp_path, points)).contests
    assert (contest.best["way"], contest.best_end_to_end["way"]) == ("repacked", "fast")


def page(results, folder):
    write_report(results, folder / "report.html")
    return (folder / "report.html").read_text()


def test_the_page_stands_alone_and_the_figures_are_svg(tmp_path):
    html = page(race(tmp_path), tmp_path)
    figures = sorted((tmp_path / "figures").iterdir())
    assert [path.stem for path in figures] == ["axes-1", "costs", "scaling", "throughput"]
    assert all(ElementTree.parse(path).getroot().tag.endswith("svg") for path in figures)
    assert html.count("<svg") == 4
    assert not re.search(r"<script|(src|href)=\"(?!data:|#)", html)


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([({}, 1)], "the only variant"),
        ([({"size": 1}, 1, {"status": "crashed"})], "no winner"),
        ([({"size": 1}, 1, {"status": "pending"})], "1 pending"),
        ([({"size": 1}, 1), ({"size": 2}, 1, {"status": "pending"})], "1 ok, 1 pending"),
    ],
)
def test_a_thin_study_still_has_a_page(tmp_path, points, expected):
    assert expected in page(Results(study_of(tmp_path, points)), tmp_path)


def test_users_text_stays_text(tmp_path):
    tag = "<script>alert(1)</script>"
    points = [
        ({"label": tag}, 1),
        ({"label": "b"}, 2),
        ({"label": "c"}, 1, {"status": "failed", "message": tag}),
    ]
    html = page(Results(study_of(tmp_path, points)), tmp_path)
    assert "<script" not in html
    assert "&lt;script&gt;alert(1)" in html


def test_numbers_read_well():
    assert list(map(words.seconds, (3.14159e-6, 0.9996e-3, 12.34, 4321))) == [
        "3.14 µs",
        "1.00 ms",
        "12.3 s",
        "4,320 s",
    ]
    assert words.quantity(4.536e12, "B/s") == "4.54 TB/s"


def test_a_local_array_is_told_from_spills(tmp_path):
    def point(loops, cap, seconds, registers, local, spilled):
        used = {"registers": registers, "local_bytes": local, "spill_bytes": spilled}
        return {"loops": loops, "cap": cap}, seconds, GPU | used

    clean = point("unrolled", None, 1, 56, 0, 0)
    points = [clean, point("rolled", None, 6, 32, 152, 0), point("rolled", 24, 9, 24, 200, 48)]
    points += [point("unrolled", 48, 1.001, 48, 16, 16), point("unrolled", 32, 4, 32, 280, 376)]
    results = Results(study_of(tmp_path / "all", points))
    array, spills = findings(results)[-2:]
    assert (
        "nothing spills: loops=rolled (32 registers, 152 B local, 0 B spilled) takes 6.00× as long" in array
    )
    assert "as loops=unrolled (56 registers, no local memory)" in array
    assert "cap=48 (48 registers, 16 B local, 16 B spilled) takes as long as cap=none" in spills
    assert "cap=32 (32 registers, 280 B local, 376 B spilled) takes 4.00× as long" in spills
    write_report(results, tmp_path / "report.html")
    assert "152 B local" in (tmp_path / "figures/registers-1.svg").read_text()

    without = Results(study_of(tmp_path / "clean", [clean, point("rolled", None, 6, 32, 0, 0)]))
    assert "local" not in " ".join(findings(without))


def test_a_winner_that_leaves_an_axis_open_says_so(tmp_path):
    points = [({"tile": None}, 1, GPU), ({"tile": "8x8"}, 2, GPU), ({}, 5)]
    on_gpu, on_cpu = findings(Results(study_of(tmp_path, points)))[:2]
    assert "(Card): tile=none, in" in on_gpu
    assert "(Chip): the only variant" in on_cpu
