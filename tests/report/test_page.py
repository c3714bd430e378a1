"""The page, in a real browser."""

import csv
import shutil
from itertools import product
from xml.etree import ElementTree

import pytest
from helpers import ROOT, require
from playwright.sync_api import expect, sync_playwright
from synthetic import GPU, results_of

from kernelsweep.report import tables
from kernelsweep.report.findings import tell
from kernelsweep.report.outputs import write_answers
from kernelsweep.report.page import write_report
from kernelsweep.store.table import write_csv


@pytest.fixture(scope="module")
def browser():
    require(path := shutil.which("chromium"), "Chromium: Debian's chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Draws a report and opens it. By the test's end it must have logged nothing and fetched nothing."""
    page, complaints, file = browser.new_page(), [], tmp_path / "report.html"
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url == file.as_uri() or complaints.append(r.url))

    def visit(results):
        story = tell(results)
        write_answers(results, story, tmp_path)
        write_report(results, story, file)
        assert file.stat().st_size < 10e6
        page.goto(file.as_uri())
        expect(page.locator(".chart.vega-embed > svg")).to_have_count(len(story.figures), timeout=60_000)
        expect(page.locator("#table tbody tr").first).to_be_visible(timeout=60_000)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        for anchor in {finding.anchor for finding in story.findings}:
            assert page.locator(f"[id='{anchor}']").count() == 1
        for figure in story.figures:
            assert page.locator(f"[id='{figure.name}'] .role-mark > *").count() > 0, figure.name
            drawn = ElementTree.parse(tmp_path / "figures" / f"{figure.name}.svg").getroot()
            assert float(drawn.get("width")) < 1100 and float(drawn.get("height")) < 1300, figure.name
            assert not {"NaN", "undefined"} & set(drawn.itertext())
        return page

    yield visit
    page.close()
    assert complaints == []


def everything():
    points = []
    for size, layout, block in product((10**p for p in range(3, 8)), ("aos", "soa"), (32, 64, 128, 256)):
        seconds = (5e-6 + 1e-11 * size) * (2 if layout == "aos" else 1) * (1 + abs(block - 128) / 200)
        fields = {
            "work_bytes": 8 * size,
            "work_flops": size,
            "work_items": size,
            "throughput": size / seconds,
        }
        fields |= {
            "registers": 32,
            "local_bytes": 64 * (block == 256),
            "spill_bytes": 0,
            "launch_waves": size / 1e5,
        }
        fields |= {"stage_a": seconds / 4, "stage_b": seconds / 2, "error": 1e-9 if layout == "aos" else 1e-5}
        points.append(({"size": size, "layout": layout, "block": block}, seconds, GPU | fields))
    points += [({"size": 10**p, "threads": n}, 1e-9 * 10**p / n**0.8) for p in range(3, 8) for n in (1, 10)]
    return results_of(points, x="block", color="layout", y="throughput", heatmap=["block", "size"])


def test_every_kind_of_chart_is_drawn_and_answers_the_pointer(visit, tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/mine.svg").write_text("<svg/>")
    page = visit(everything())
    kinds = {path.stem.partition("-")[0] for path in (tmp_path / "figures").iterdir()} - {"mine"}
    captions = (ROOT / "workflow/captions/figure.rst").read_text()
    assert (len(kinds), [kind for kind in kinds if f'"{kind}":' not in captions]) == (15, [])
    assert 3 <= page.locator(".findings li").count() <= 7

    page.locator(".findings a").first.click()
    assert page.url.endswith("#leaders-1")
    page.locator("#scaling .mark-symbol.role-mark path").first.hover(force=True)
    expect(page.locator("#vg-tooltip-element")).to_contain_text("size=1000, layout=soa, block=128")
    page.locator("#scaling .role-legend-label").first.click(force=True)
    expect(page.locator("#scaling .mark-symbol.role-mark path[opacity='0.12']")).to_have_count(5)

    visit(results_of([({}, 1)]))
    assert sorted(path.stem for path in (tmp_path / "figures").iterdir()) == ["costs", "leaders-1", "mine"]


def test_the_table_sorts_filters_and_pages(visit):
    page = visit(
        results_of(
            [
                ({"block": b, "layout": way}, 1e-6 * (1200 - b))
                for b in (9, 10, *range(100, 1200, 50))
                for way in ("aos", "soa")
            ]
        )
    )
    column = page.locator("#table tbody tr td:nth-child(2)")
    expect(page.locator("#shown")).to_have_text("1 to 25 of 48")
    page.get_by_role("button", name="block").click()
    assert column.all_inner_texts()[:6:2] == ["9", "10", "100"]
    page.get_by_role("button", name="block").click()
    page.get_by_role("button", name="Next").click()
    assert (column.count(), column.last.inner_text()) == (23, "9")
    page.fill("#filter", "block=10 SOA")
    expect(page.locator("#table tbody")).to_have_text("cpu10soaok23.800×1.190 ms0.1%0")


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([({}, 1)], "the only variant"),
        ([({"size": n}, 1, {"status": "crashed", "message": "x" * 3000}) for n in range(3)], "no winner"),
        ([({"size": 1}, 1, {"status": "pending"})], "1 pending"),
        ([({"size": 1}, 1), ({"size": 2}, 1, {"status": "pending"})], "the answer may change"),
        ([({"a": a}, 1, {"seconds_low": None, "seconds_high": None}) for a in (-1, 0, 1)], "ties with 2"),
    ],
)
def test_a_thin_study_still_has_a_page(visit, points, expected):
    expect(visit(results_of(points)).locator("body")).to_contain_text(expected)


def test_twelve_axes_stay_readable(visit):
    names = [f"rather_long_axis_{i}" for i in range(12)]
    points = [
        (
            dict(zip(names, values, strict=True)),
            1 + sum(i / 5 * (v == "second_choice") for i, v in enumerate(values)),
            GPU,
        )
        for values in product(("first_choice", "second_choice"), repeat=12)
    ]
    page = visit(results_of(points, defaults={"gpu": dict.fromkeys(names, "second_choice")}))
    assert max(map(len, page.locator(".findings li").all_inner_texts())) < 800


def test_a_table_that_cannot_fit_keeps_the_fastest(visit, monkeypatch):
    monkeypatch.setattr(tables, "_MOST_BYTES", 3000)
    page = visit(results_of([({"a": a}, 2000 - a, GPU) for a in range(1000)]))
    expect(page.locator("#points")).to_contain_text("points nearest to their problem's best")
    expect(page.locator("#table tbody tr").first).to_contain_text("999")


HOSTILE = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(2)>",
    "=cmd|'/c calc'!A1",
    "constructor",
]
HOSTILE += [
    "__proto__",
    "\x1b[2J\x07",
    "[a](http://x) *b* `c`",
    "'\"\\ {{7*7}}",
    "<!--",
    "長" * 500,
    "@SUM(1)",
]


def test_users_text_stays_text(visit, tmp_path):
    points = [
        (
            {"shape": shape, "size": size, "image": text},
            (1 + i) * size,
            GPU | {"throughput": 1, "work_unit": HOSTILE[1]},
        )
        for i, text in enumerate(HOSTILE)
        for shape in HOSTILE[:2]
        for size in (1, 2)
    ]
    points += [
        ({"shape": "a", "size": 1, "image": text}, 1, GPU | {"status": "failed", "message": text})
        for text in HOSTILE
    ]
    results = results_of(points, name=HOSTILE[0], color="image")
    page = visit(results)
    assert (page.title(), page.locator("img").count()) == (HOSTILE[0], 0)
    for place in (".findings", "#table", "#failures", "#axes-1"):
        expect(page.locator(place)).to_contain_text(HOSTILE[0])
    page.locator("#leaders-1 .mark-symbol.role-mark path").nth(1).hover(force=True)
    expect(page.locator("#vg-tooltip-element")).to_contain_text(HOSTILE[1])

    markdown = (tmp_path / "findings.md").read_text()
    assert "\\<script\\>" in markdown and "<script>" not in markdown
    assert all(finding.text.isprintable() for finding in tell(results).findings)
    write_csv(results.table, tmp_path / "points.csv")
    with (tmp_path / "points.csv").open(newline="") as stream:
        assert not [cell for row in csv.reader(stream) for cell in row if cell.startswith(("=", "@"))]
