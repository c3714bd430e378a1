import json
import os
import sys

import jsonschema
import pytest
import yaml
from helpers import ROOT, Project

from kernelsweep.study import json_schema

KERNEL = """
def inputs(rng, size: int = 1): return size
def reference(x): return x
def cpu(x, on: bool = True): return lambda: x
"""


def test_a_project_from_the_wheel_runs_every_example(tmp_path):
    outside = Project(tmp_path)
    Project(ROOT).command(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path)
    install = ["-m", "pip", "install", "--no-deps", "--no-index", "--target", "site", *tmp_path.glob("*.whl")]
    outside.command(sys.executable, *install)
    project = Project(tmp_path / "my project")
    for each in (outside, project):
        each.environment |= {"PYTHONPATH": str(tmp_path / "site"), "CUDA_VISIBLE_DEVICES": ""}
    assert "site/" in outside.command("python", "-c", "import kernelsweep; print(kernelsweep.SNAKEFILE)")
    outside.command("kernelsweep", "init", "my project", "--examples")

    assert "saxpy: 6 points: 6 ok" in project.command("kernelsweep", "run")
    assert "Nothing to be done" in project.command("snakemake", "--cores", "1")
    assert "gpu: 9 points" in project.command("snakemake", "--profile", "slurm", "-n")
    output = project.command(
        "snakemake", "datasets", "--profile", "profiles/local", "--configfile", "config/examples.yaml"
    )
    assert "row_norms: 4 points: 4 ok" in output
    assert "triad: 4 points: 4 ok" in output
    assert "volume = " in project.command("kernelsweep", "solve", "volume", "size=8")


def test_init_overwrites_nothing(project):
    project.write("kernels/saxpy.py", "mine")
    assert "saxpy.py" not in project.command("kernelsweep", "init")
    assert (project.folder / "kernels/saxpy.py").read_text() == "mine"
    assert "already" in project.command("kernelsweep", "init")
    project.write("other/Snakefile", "rule a: ...")
    assert "another workflow's" in project.command("kernelsweep", "init", "other", code=1)
    assert os.listdir(project.folder / "other") == ["Snakefile"]  # noqa: PTH208


def test_run_needs_a_config(project):
    assert "kernelsweep init" in project.command("kernelsweep", "run", "-n", code=1)
    assert "config first" in project.command("kernelsweep", "run", "-n", "study.yaml", code=1)


def test_another_workflow_uses_it_as_a_module(project):
    project.write("k.py", KERNEL)
    project.write("study.yaml", "studies: {s: {kernel: k.py}}")
    project.write(
        "theirs.yaml",
        "word: hello\nsweeps: {tag: b, studies: {t: {kernel: k.py, grid: {'on': off, size: 1e3}}}}",
    )
    project.write(
        "Snakefile",
        """
        import kernelsweep

        configfile: "theirs.yaml"

        rule all:
            input: "copied"

        module first:
            snakefile: kernelsweep.SNAKEFILE
            config: {"file": "study.yaml"}

        use rule * from first as first_*

        module second:
            snakefile: kernelsweep.SNAKEFILE
            config: config["sweeps"]

        use rule * from second as second_*

        rule copy:
            input: rules.first_all.input, rules.second_datasets.input
            output: "copied"
            run:
                shell("echo {config[word]} {config[more]} | cat - results/b/t/points.csv > {output}")

        onsuccess:
            print("their own hook")
        """,
    )
    output = project.command("snakemake", "--cores", "2", "--config", "more=you")
    assert all(part in output for part in ("s: 1 point: 1 ok", "t: 1 point: 1 ok", "their own hook"))
    copied = (project.folder / "copied").read_text()
    assert copied.startswith("hello you")
    assert "cpu,1000,False,ok" in copied
    assert "Nothing to be done" in project.command("snakemake", "--cores", "2")


CONFIGS = [
    *ROOT.glob("config/**/*.yaml"),
    *ROOT.glob("examples/config/*.yaml"),
    *ROOT.glob("benchmarks/*/*.yaml"),
]


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: str(path.relative_to(ROOT)))
def test_the_schema_passes_every_config(path):
    jsonschema.validate(yaml.safe_load(path.read_text()), json_schema.of_config())


@pytest.mark.parametrize(
    "study",
    [
        "{kernel: k, gird: {}}",
        "{grid: {}}",
        "{kernel: k, grid: {a: {from: 1, too: 2}}}",
        "{kernel: k, measure: {cach: warm}}",
    ],
)
def test_the_schema_finds_a_mistake(study):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(f"studies: {{s: {study}}}"), json_schema.of_config())


def test_the_schemas_are_printed_and_the_stored_one_is_current(project):
    stored = json.loads((ROOT / "workflow/config.schema.json").read_text())
    assert json.loads(project.command("kernelsweep", "schema")) == stored
    schema = json.loads(project.command("kernelsweep", "schema", "--program"))
    jsonschema.validate(yaml.safe_load((ROOT / "examples/kernels/triad.yaml").read_text()), schema)
