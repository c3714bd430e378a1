import pytest
from helpers import ROOT

from kernelsweep.measure import answer, loading
from kernelsweep.pipeline.sweep import Sweep
from kernelsweep.study.document import Document
from kernelsweep.study.source import named_kernels

VARIANTS = ROOT / "benchmarks/variants.yaml"


@pytest.fixture
def plans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Sweep(Document.read(VARIANTS), {}, None).plans


def test_every_variant_has_its_programs(plans):
    pytest.importorskip("numba_cuda")
    for name, plan in plans.items():
        kernel = loading.load_kernel(*answer.freeze(name))
        for point in plan.study.points:
            assert kernel.call("programs", axes=kernel.arguments("cuda", point.axes, ROOT))


def test_the_variants_hold_every_choice_of_every_kernel(plans):
    assert plans.keys() == named_kernels().keys()
    for name, plan in plans.items():
        for axis in plan.study.schema.backends["cuda"].values():
            choices = {each for form in axis.forms for each in form.get("enum", ())}
            if axis.role == "tuning":
                assert choices <= {point.axes[axis.name] for point in plan.study.points}, (name, axis.name)


def test_a_dry_run_with_build_jobs_warns_of_nothing(project):
    output = project.command("kernelsweep", "run", VARIANTS, "-n", "--profile", "slurm")
    assert "In all: 10 jobs" in output and "Warning" not in output
