import re

import pytest
from helpers import PAGES, ROOT, blocks

from kernelsweep.variables import ADDENDA, STATUSES, VARIABLES


@pytest.mark.parametrize("page", ["README.md", "config/README.md"])
def test_the_example_study_plans(project, page):
    project.write("study.yaml", blocks(page, "yaml")[0])
    assert re.search(r"blocks: \d+ points, 0 stored", project.run("-n"))


def test_the_example_kernel_runs(project):
    project.write("kernels/saxpy.py", "\n".join(blocks("docs/kernels.md", "python")[::2]))
    project.write("study.yaml", "studies: {s: {kernel: saxpy}}")
    project.run("datasets")
    assert project.dataset().status.values.tolist() == ["ok"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_listing_of_an_example_is_that_file(page):
    listings = re.findall(r"\]\(([^)]*examples/[^)]*)\):\n\n```\w+\n(.*?)```", page.read_text(), re.DOTALL)
    assert [name for name, text in listings if text not in (page.parent / name).read_text()] == []


def test_the_example_module_plans(project):
    project.command("kernelsweep", "init")
    project.write("Snakefile", blocks("docs/start.md", "python")[0])
    assert "sweep_aggregate" in project.command("snakemake", "-n")


def test_every_variable_and_status_is_described():
    text = (ROOT / "docs/dataset.md").read_text()
    assert [name for name in (*VARIABLES, *ADDENDA, *STATUSES) if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\(([^)#:]+)[)#]", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
