"""What the rules run: `python -m kernelsweep.pipeline.steps STEP ARGUMENTS...`."""

import atexit
import gc
import sys
from pathlib import Path

from kernelsweep.errors import KernelsweepError
from kernelsweep.files import read_json, write_json, write_text
from kernelsweep.report import bundle
from kernelsweep.study.folders import Folders
from kernelsweep.study.shards import Shard

_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # Python's 700 makes imports a fifth slower.


def build(shard_file: str, marker: str, cores: str) -> None:
    from kernelsweep.measure.build import build
    from kernelsweep.measure.devices import require_cuda_packages

    require_cuda_packages("numba_cuda")
    shard = Shard.model_validate_json(Path(shard_file).read_bytes())
    write_json(Path(marker), build(shard, shard.points, str(shard.arch), int(cores)))


def measure(shard_file: str, marker: str, cores: str, mebibytes: str) -> None:
    """The marker is the rule's only output, because Snakemake deletes the outputs of a job that fails."""
    from kernelsweep.pipeline import measuring

    shard = Shard.model_validate_json(Path(shard_file).read_bytes())
    if shard.profile:
        measuring.profile(shard)
    write_json(
        Path(marker), {} if shard.profile else measuring.measure(shard, int(cores), float(mebibytes) * 2**20)
    )


def aggregate(root: str, study: str, cores: str) -> None:
    from kernelsweep.analysis.results import Results
    from kernelsweep.report.findings import tell
    from kernelsweep.report.outputs import write_answers
    from kernelsweep.store import dataset
    from kernelsweep.store.aggregate import aggregate
    from kernelsweep.store.table import write_csv

    folders = Folders(Path(root))
    study_nc = folders.dataset(study)
    dataset.write(aggregate(folders.store(study), read_json(folders.manifest(study)), int(cores)), study_nc)
    results = Results(dataset.read(study_nc))
    write_csv(results.table, study_nc.with_name("points.csv"))
    story = tell(results)
    write_answers(results, story, study_nc.parent)
    write_json(folders.summary(study), story.summary())


def report(root: str, study: str) -> None:
    bundle.start()
    from kernelsweep.analysis.results import Results
    from kernelsweep.report.findings import tell
    from kernelsweep.report.page import write_report
    from kernelsweep.store import dataset

    folders = Folders(Path(root))
    results = Results(dataset.read(folders.dataset(study)))
    write_report(results, tell(results), folders.report(study))


def index(root: str) -> None:
    """Links every study that has a report, whichever config it came from."""
    from kernelsweep.report.render import render

    folders = Folders(Path(root))
    names = sorted(path.parent.name for path in folders.root.glob("*/report.html"))
    studies = {name: read_json(folders.summary(name)) for name in names if folders.summary(name).exists()}
    write_text(folders.index, render("index.html", studies=studies))


if __name__ == "__main__":
    step, *arguments = sys.argv[1:]
    # No step has a dask array, but xarray would import that module to ask, and it imports CuPy.
    sys.modules["dask.array"] = None  # type: ignore[assignment]
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Spares the last collection.
    try:
        globals()[step](*arguments)
    except KernelsweepError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. What was measured is kept, and the next run goes on from there.")
