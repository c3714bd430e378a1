import functools
import textwrap

import pytest
from helpers import KERNELS, ROOT

from kernelsweep import KernelsweepError
from kernelsweep.study import points
from kernelsweep.study.config import parse
from kernelsweep.study.document import Document

HEAD = f"studies:\n  s:\n    kernel: {KERNELS}/double.py\n"
_schemas = {}


@pytest.fixture(autouse=True)
def describe_each_kernel_once(monkeypatch):
    describe = points.describe

    def remembered(source):
        return _schemas.get(source.digest) or _schemas.setdefault(source.digest, describe(source))

    monkeypatch.setattr(points, "describe", remembered)


def expand_file(path, has_gpu=False):
    document = Document.read(path)
    config = parse(document)
    studies = points.Studies(document, config, has_gpu)
    return [studies.expand(name) for name in config.studies]


@pytest.fixture
def expand(project):
    def expand(body, top="", has_gpu=False):
        text = HEAD + textwrap.indent(textwrap.dedent(body), "    ") + f"\n{top}"
        return expand_file(project.write("study.yaml", text), has_gpu)[0]

    return expand


def column(study, name):
    return [point.axes.get(name) for point in study.points]


def ids(study):
    return [point.id for point in study.points]


def test_values_take_their_declared_types(expand):
    (point,) = expand("grid: {size: 1e3, layout: SoA, unroll: off, scale: 1e-6, order: Columns}").points
    assert point.problem == {"size": 1000, "table": "ones"}
    assert point.tuning == {
        "layout": "soa",
        "unroll": False,
        "scale": 1e-6,
        "order": "columns",
        "threads": None,
    }
    assert [type(point.axes[name]) for name in ("size", "unroll", "scale")] == [int, bool, float]


def test_text_stays_as_typed(expand):
    study = expand("targets: gpu\ngrid: {label: [off, 1.10, '2^3', null]}")
    assert column(study, "label") == ["off", "1.10", "2^3", "null"]


@pytest.mark.parametrize(
    ("axis", "written", "values"),
    [
        ("size", "{from: 2**10, to: 2**14, times: 4}", [1024, 4096, 16384]),
        ("size", "{from: 1e3, to: 1e6, times: 10}", [1000, 10_000, 100_000, 1_000_000]),
        ("size", "{from: 1, to: 10, step: 4}", [1, 5, 9]),
        ("size", "{from: 8, to: 2, times: 0.5}", [8, 4, 2]),
        ("scale", "{from: 0.1, to: 0.3, step: 0.1}", [0.1, 0.2, 0.3]),
        ("scale", "{from: 1e-6, to: 1e-4, times: 10}", [1e-6, 1e-5, 1e-4]),
        ("size", "[1024, 2^10, 2]", [1024, 2]),
    ],
)
def test_ranges_and_lists(expand, axis, written, values):
    assert column(expand(f"grid: {{{axis}: {written}}}"), axis) == values


def test_grids_are_joined_without_repeats(expand):
    study = expand("grid: [{size: [1, 2]}, {size: [2, 3], layout: [aos, soa]}]")
    assert [(p.axes["size"], p.axes["layout"]) for p in study.points] == [
        (1, "aos"), (2, "aos"), (2, "soa"), (3, "aos"), (3, "soa"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    "condition", ["layout == soa", "layout == 'SoA'", "layout in [SOA]", "not layout != soa"]
)
def test_where_compares_typed_values(expand, condition):
    study = expand(f"grid: {{layout: [aos, soa]}}\nwhere:\n- {condition}")
    assert column(study, "layout") == ["soa"]


def test_derive_in_any_order_behind_a_guard(expand):
    study = expand("""
        grid: {threads: [1, 2, 3, 4]}
        derive: {scale: size / 2, size: 100 / threads}
        where: [threads != 3, scale > 20]
    """)
    assert (column(study, "size"), column(study, "scale")) == ([100, 50], [50.0, 25.0])


def test_a_back_end_drops_the_axes_it_lacks_with_their_conditions(expand):
    study = expand(
        "targets: [gpu, cpu]\ngrid: {size: [64, 256], block_size: [64, 128]}\nwhere: block_size < size"
    )
    assert [(p.target, p.axes["size"], p.axes.get("block_size")) for p in study.points] == [
        ("gpu", 256, 64), ("gpu", 256, 128), ("cpu", 64, None), ("cpu", 256, None),
    ]  # fmt: skip
    assert study.dropped == {"gpu": [], "cpu": ["block_size", "`block_size < size`"]}


def test_the_default_target(expand):
    assert [list(expand("grid:", has_gpu=has_gpu).targets) for has_gpu in (True, False)] == [["gpu"], ["cpu"]]


@pytest.mark.parametrize(
    ("body", "top", "message"),
    [
        ("gird: {}", "", r"study.yaml:4: studies.s.gird: .*Did you mean 'grid'"),
        ("grid:\n  sise: 1", "", r":5: studies.s.grid.sise: .*Did you mean 'size'"),
        ("grid:\n  layout:\n  - aos\n  - sao", "", r":7: studies.s.grid.layout\[1\]: .*Did you mean 'soa'"),
        ("grid:\n  size: 1\n  size: 2", "", r":6: .*given twice; the first is on line 5"),
        ("grid: {size: 1.5}", "", r"grid.size: 1.5 is not a whole number"),
        ("grid: {size: 0}", "", r"must be above 0"),
        ("grid: {size: [1,000]}", "", r"ambiguous"),
        ("grid: {size: []}", "", r"is empty"),
        ("grid: {size: }", "", r"missing"),
        ("grid: {size: [[1, 2]]}", "", r"expected one value"),
        ("grid: {size: {from: 1, to: 9}}", "", r"one of `step` and `times`"),
        ("grid: {size: {from: 1, to: 9, stpe: 1}}", "", r"Did you mean 'step'"),
        ("grid: {size: {from: 9, to: 1, step: 1}}", "", r"leads away"),
        ("grid: {size: {from: 1, to: 9, times: 1}}", "", r"not 1"),
        ("grid: {size: {from: 1, to: 1e15, step: 1}}", "", r"over the limit of 5,000,000"),
        ("grid: {size: &r {from: 1, to: 9999, step: 1}, scale: *r}", "", r"99,980,001 points"),
        ("grid: {table: none.csv}", "", r"there is no file .*none.csv"),
        ("grid: {block_size: big}", "", r"not a number"),
        ("grid: [size]", "", r"expected axes"),
        ("where: [sise > 1]", "", r"where\[0\]: .*Did you mean 'size'"),
        ("where: [layout == aoss]", "", r"Did you mean 'aos'"),
        ("where: [size = 1]", "", r"cannot read"),
        ("where: size < 2000, size > 10", "", r"not true or false"),
        ("where: [size <= 2000, 000]", "", r"not true or false"),
        ("where: layout == aos or soa", "", r"bare value"),
        ("where: size > 10 & size < 40", "", r"write `and`"),
        ("grid: {table: ~nobody_/a}", "", r"there is no file"),
        ("grid:", "resources: {mem: [1]}", r"resources.mem: expected one value"),
        ("where: [size < 0]", "", r"no point is left"),
        ("derive: {size: scale, scale: size}", "", r"depend on each other"),
        ("derive: {size: block_size}", "", r"cpu back end does not have"),
        ("grid: {size: 1}\nderive: {size: 2}", "", r"also under `derive`"),
        ("targets: [cpu, gup]", "", r"targets\[1\]: .*Did you mean 'gpu'"),
        ("measure: {cache: hot}", "", r"measure.cache: unknown value 'hot'"),
        ("measure: {timeout: 0}", "", r"measure.timeout: .*greater than 0"),
        ("report: {focus: {size: 7}}", "", r"no point of the study"),
        ("grid:", "targets: {a: {arch: sm_90}}", r"targets.a: the key 'backend' is missing"),
        ("grid:", "targets: {gpu: {arch: hopper}}", r"targets.gpu.arch: "),
        ("grid:", "resources: {slurm_partiton: a}", r"Did you mean 'slurm_partition'"),
        ("grid:", "resources: {runtime: 1:30:00}", r"give minutes"),
        ("grid:", "  ../x: {kernel: volume}", r"cannot be a name"),
        ("grid:", "  t: {kernel: volum}", r"studies.t.kernel: .*Did you mean 'volume'"),
        ("grid: {", "", r"not valid YAML"),
    ],
)
def test_errors_name_the_place_and_the_cause(expand, body, top, message):
    with pytest.raises(KernelsweepError, match=message):
        expand(body, top)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows(expand, project, encoding):
    clean = expand("grid: {size: [1, 2]}  # µ")
    path = project.folder / "study.yaml"
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert ids(expand_file(path)[0]) == ids(clean)


def test_merge_keys(expand):
    study = expand("grid: [&a {size: 1, layout: soa}, {<<: *a, size: 2}]")
    assert (column(study, "size"), column(study, "layout")) == ([1, 2], ["soa", "soa"])


def test_an_id_follows_what_is_measured_and_nothing_else(expand, project):
    on_gpu = functools.partial(expand, has_gpu=True)
    table = project.write("t.csv", "1")
    grid = "grid: {size: 1024, table: t.csv}"
    same = [
        on_gpu(grid),
        on_gpu("grid: {table: t.csv, layout: AOS, size: 2^10}\nmeasure: {timeout: 5}"),
        on_gpu(grid, "resources: {slurm_account: lab, slurm_partition: long, runtime: 2h}"),
    ]
    other = [
        on_gpu(grid + "\nmeasure: {cache: warm}"),
        on_gpu(grid, "targets: {gpu: {resources: {gpu_model: a100}}}"),
        on_gpu(grid, "targets: {gpu: {resources: {gres: 'gpu:h100:1'}}}"),
        expand(grid),
    ]
    table.write_text("2")
    other.append(on_gpu(grid))
    assert len({ids(study)[0] for study in same}) == 1
    assert len({ids(study)[0] for study in (same[0], *other)}) == 1 + len(other)


@pytest.mark.parametrize("path", sorted((ROOT / "config").rglob("*.yaml")), ids=lambda path: path.name)
def test_the_shipped_configs_expand(path):
    assert all(study.points for study in expand_file(path))
