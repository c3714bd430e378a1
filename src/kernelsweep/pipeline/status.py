"""What `kernelsweep status` shows: each study's points as last planned, and where they stand now."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from kernelsweep.errors import KernelsweepError
from kernelsweep.files import read_json
from kernelsweep.pipeline.runs import Survey
from kernelsweep.report.words import listed
from kernelsweep.store import index, retried, searched
from kernelsweep.study.folders import Folders
from kernelsweep.study.shards import Shard
from kernelsweep.variables import USABLE

_COLUMNS = ("points", "stored", "failed", "running", "queued", "pending")


def lines(folders: Folders) -> Iterator[str]:
    studies = sorted(path.name for path in folders.root.glob("*") if folders.manifest(path.name).exists())
    if not studies:
        raise KernelsweepError(f"no study has been run in {folders.root.absolute()}")
    survey, width = Survey(folders), max(map(len, ("study", *studies)))
    active = list(_active(survey))
    yield f"{'study':<{width}}" + "".join(f"{name:>11}" for name in _COLUMNS)
    notes = []
    for study in studies:
        counts, faults, damaged = _counts(folders, study, [each for each in active if each[1].study == study])
        yield f"{study:<{width}}" + "".join(f"{counts[name]:>11,}" for name in _COLUMNS)
        if faults:
            notes.append(
                f"{study}: {listed(f'{count:,} {status}' for status, count in faults.most_common())}"
            )
        notes += [f"{path} is damaged" for path in damaged if not survey.busy or path.suffix == ".nc"]
    notes += [f"Process {run.pid} on {run.host} is running {listed(run.studies)}" for run in survey.alive]
    if jobs := [f"{each.entry.id} ({each.entry.state.lower()})" for each in survey.queued]:
        notes.append(f"SLURM's jobs: {listed(jobs, most=20)}")
    yield from ["", *notes] if notes else []


def _active(survey: Survey) -> Iterator[tuple[str, Shard]]:
    for each in survey.queued:
        if each.stage == "measure":
            yield "queued" if each.entry.state == "PENDING" else "running", each.shard
    for file in (file for run in survey.alive if not run.job_name for file in run.shards.values()):
        begun, ended = (file.with_suffix(suffix).exists() for suffix in (".log", ".done"))
        if file.parent.name.startswith("measure") and not ended:
            with suppress(FileNotFoundError):
                yield "running" if begun else "queued", Shard.model_validate_json(file.read_bytes())


def _counts(
    folders: Folders, study: str, active: list[tuple[str, Shard]]
) -> tuple[Counter[str], Counter[str], list[Path]]:
    store, damaged = folders.store(study), list[Path]()
    manifest = searched.listed(store, read_json(folders.manifest(study)))
    stored = retried.without(index.newest(store, damaged=damaged), retried.read(store))
    places = {point.id: place for place, shard in active for point in shard.points}
    states = Counter(
        stored[key].status if key in stored else places.get(key, "pending") for key in manifest["ids"]
    )
    counts = Counter({name: states.pop(name, 0) for name in ("running", "queued", "pending")})
    counts["stored"] = sum(states.pop(name, 0) for name in USABLE)
    counts["failed"] = states.total()
    # What a search has yet to try has no ids.
    searching = next((place for place, shard in active if shard.searches), "pending")
    counts[searching] += max((manifest["question"].get("budget") or 0) - counts.total(), 0)
    counts["points"] = counts.total()
    return counts, states, damaged
