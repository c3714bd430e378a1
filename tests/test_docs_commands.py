"""The manual's commands and snippets, as written but for their sizes. What needs a cluster is a dry run."""

import re
import shutil

import numpy as np
import pytest
import trimesh
from helpers import PAGES, ROOT, Project, blocks

CHANGES = {
    r"(?m)^(make|source|python3.14 -m venv|pip) .*": "",  # The tests run in what these install.
    r"(size|histories)=1e\d": r"\1=1e3",
    r"block_size=2048 --target gpu": "--target cpu",
    r"steps=\d+": "steps=2",
    r"\$\(date \+%F\)": "new",
    r"--profile slurm|(?<=snakemake )build|config/scale_add.yaml": r"\g<0> -n",
    r"(kernelsweep compare [^#\n]*)": r"\1 || test $? = 1 ",  # Noise may look like a regression.
    r"kernelsweep run config/scale_add": r"kernelsweep init --examples cuda && cd cuda && \g<0>",
}
WITH_COMMANDS = [str(page.relative_to(ROOT)) for page in PAGES if blocks(page, "sh")]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """With the files and the results that the manual names."""
    project, rng = Project(folder := tmp_path_factory.mktemp("clone")), np.random.default_rng(0)
    project.environment["CUDA_VISIBLE_DEVICES"] = ""
    for name in "config", "workflow", "profiles", "slurm":
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "Snakefile", folder)
    project.write("study.yaml", blocks("README.md", "yaml")[0].replace("2**22", "2**10"))
    project.write("demo.yaml", (ROOT / "config/config.yaml").read_text().replace("2**22", "2**10"))
    project.command("kernelsweep", "run", "demo.yaml", "datasets")
    for tag in "old", "new":
        project.run("datasets", "--config", f"tag={tag}")
    shutil.copytree(folder / "results/old", folder / "results/release")

    trimesh.creation.box().export(folder / "part.stl")
    np.save(folder / "wing.npy", np.pad(np.ones((4, 4, 8), bool), 12))
    project.write("patient.yaml", blocks("docs/photons.md", "yaml")[0])
    np.save(folder / "phantom.npy", rng.integers(3, size=(20, 20, 20)))
    np.savetxt(folder / "beads.csv", rng.random((50, 6)), delimiter=",")
    np.savetxt(folder / "grains.csv", rng.random((50, 5)) * [1, 1, 0.01, 0.01, 0.02] + 1e-4, delimiter=",")
    return project


@pytest.mark.parametrize("page", WITH_COMMANDS)
def test_the_commands_run(clone, page):
    script = "".join(blocks(page, "sh"))
    for pattern, replacement in CHANGES.items():
        script = re.sub(pattern, replacement, script)
    assert "kernelsweep" in script or "snakemake" in script
    assert "Traceback" not in clone.command("bash", "-exc", script)
    for name in re.findall(r"-o (\S+)", script):
        assert (clone.folder / name).stat().st_size


@pytest.mark.parametrize(
    ("page", "claim"),
    [
        ("docs/dataset.md", "seconds.sizes == {'layout': 3, 'precision': 2}"),
        ("docs/report.md", "'layout' in settings and abs(answer.volume - 4.1888) < 1e-3"),
    ],
)
def test_the_snippets_run(clone, page, claim):
    assert clone.command("python", "-c", f"{blocks(page, 'python')[0]}print(bool({claim}))") == "True\n"
