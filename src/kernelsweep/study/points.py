"""A config's studies, each expanded to its points."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from kernelsweep.errors import KernelsweepError, unknown
from kernelsweep.study.axes import Schema, Value, input_path
from kernelsweep.study.command import is_command
from kernelsweep.study.config import Config, Measure, Target
from kernelsweep.study.describe import describe
from kernelsweep.study.document import Document
from kernelsweep.study.grid import Space
from kernelsweep.study.identity import Identity, Point, tabulate
from kernelsweep.study.input_files import file_digest
from kernelsweep.study.lattice import Values
from kernelsweep.study.question import Question, Reader
from kernelsweep.study.search import Searches
from kernelsweep.study.shards import gpu_model, without_gpus
from kernelsweep.study.source import Source, locate
from kernelsweep.variables import TIMING_METHOD


@dataclass(frozen=True)
class StudyPoints:
    name: str
    source: Source
    schema: Schema
    measure: Measure
    targets: dict[str, Target]
    base: Path
    file_digests: dict[str, str]
    points: list[Point]
    dropped: dict[str, list[str]]
    focus: dict[str, Value]
    question: Question
    recipe: dict[str, Any]
    searches: list[Searches]  # With these, `points` holds only where each begins.
    own_digests: dict[str, str]  # Of the schema's `own_files`, which are not frozen.

    def manifest(self) -> dict[str, Any]:
        """What the dataset takes from the plan: which points there are, and how they are labelled."""
        return {
            "study": self.name,
            "kernel": self.source.origin.stem,
            "kernel_digest": self.source.digest,
            "focus": self.focus,
            "question": asdict(self.question),
            "recipe": self.recipe,
            "searches": [each.model_dump(mode="json") for each in self.searches],
            **tabulate(self.schema, self.points),
        }


class Studies:
    """Expands a config's studies, reading each kernel once."""

    def __init__(self, document: Document, config: Config, has_gpu: bool) -> None:
        self._document, self._config, self._has_gpu = document, config, has_gpu
        self._base = document.path.absolute().parent
        self._kernels: dict[Path, tuple[Source, Schema]] = {}

    def expand(self, name: str) -> StudyPoints:
        study = self._config.studies[name]
        source, schema = self._kernel(name)
        targets = self._targets(name, schema)
        space = Space(self._document, name, study, schema)
        if study.measure.counters and is_command(source.origin):
            raise self._document.error(("studies", name, "measure", "counters"), "these need a Python kernel")
        reader = Reader(self._document, name, study, schema)
        digests: dict[str, str] = {}
        points, searches = [], []
        own = {path: self._digest(name, path) for path in schema.own_files.values()}
        code = [hashlib.sha256(repr([*schema.own_files, *own.values()]).encode()).hexdigest()] if own else []
        of_backend = cache(lambda backend: space.points(backend, reader.first(backend)))
        for label, target in targets.items():
            # The target's name counts: two targets may differ only in a partition, and so in hardware.
            shared = [source.digest, label, target.backend, gpu_model(target.resources)]
            shared += [study.measure.cache, str(TIMING_METHOD), *code]
            identity = Identity(label, shared, schema.backends[target.backend], digests)
            if study.search:
                searches.append(self._searches(name, space, schema, target.backend, identity, reader))
                points += space.nonempty([goal.start for goal in searches[-1].goals], target.backend)
            else:
                self._digest_files(name, identity, of_backend(target.backend))
                points += map(identity.point, of_backend(target.backend))
        dropped = {label: space.dropped(target.backend) for label, target in targets.items()}
        chosen = study.sample or study.search
        question = Question(
            baseline=reader.baseline([point.tuning for point in points]),
            defaults={label: _defaults(schema, target) for label, target in targets.items()},
            max_error=study.max_error,
            counters=study.measure.counters,
            derived_from=space.derived_from(),
            allocating=list(schema.allocating),
            space=sum(space.lattice(target.backend).size for target in targets.values()) if chosen else None,
            sample=study.sample,
            budget=sum(goal.count for each in searches for goal in each.goals) or None,
            **reader.charts(),
        )
        focus = reader.focus([point.problem for point in points])
        asked = focus, question, self._recipe(name, targets, digests), searches, own
        return StudyPoints(
            name, source, schema, study.measure, targets, self._base, digests, points, dropped, *asked
        )

    def _searches(
        self, name: str, space: Space, schema: Schema, backend: str, identity: Identity, reader: Reader
    ) -> Searches:
        lattice = space.lattice(backend)
        with self._document.at("studies", name, "search"):
            for axis in lattice.derived:
                if identity.axes[axis].takes_files:
                    raise ValueError(f"a search must know its files, so {axis} cannot be derived")
            files = [
                (n, column)
                for grid in lattice.grids
                for n, column in grid.items()
                if identity.axes[n].takes_files
            ]
            self._digest_files(name, identity, ({n: value} for n, column in files for value in column))
            study, first = self._config.studies[name], reader.first(backend)
            searches = Searches(
                name=name, study=study, kernel=schema, backend=backend, identity=identity, first=first
            )
            return searches.with_goals(space.derived_from())

    def _digest_files(self, study: str, identity: Identity, points: Iterable[Values]) -> None:
        if any(axis.takes_files for axis in identity.axes.values()):
            files = {file for values in points for file in identity.files(values)}
            for file in sorted(files - identity.file_digests.keys()):
                identity.file_digests[file] = self._digest(study, file)

    def _recipe(self, name: str, targets: dict[str, Target], digests: dict[str, str]) -> dict[str, Any]:
        """A config for this study alone. Reports get shared, so accounts and shell lines stay out."""
        described: dict[str, Any] = {}
        for label, target in targets.items():
            described[label] = target.model_dump(include={"backend", "arch"}, exclude_none=True)
            if model := gpu_model(target.resources):
                described[label]["resources"] = {"gpu_model": model}
        study = self._config.studies[name].model_dump(exclude_defaults=True) | {"targets": list(targets)}
        return {"config": {"targets": described, "studies": {name: study}}, "files": digests}

    def _digest(self, study: str, file: str) -> str:
        try:
            return file_digest(input_path(self._base, file))
        except OSError as error:
            raise self._document.error(("studies", study), f"cannot read {file}: {error.strerror}") from None

    def _kernel(self, name: str) -> tuple[Source, Schema]:
        try:
            entry = locate(self._config.studies[name].kernel, self._base)
            if entry not in self._kernels:
                source = Source.read(entry)
                self._kernels[entry] = source, describe(source)
        except (KernelsweepError, OSError) as error:
            raise self._document.error(("studies", name, "kernel"), error) from None
        return self._kernels[entry]

    def _targets(self, name: str, schema: Schema) -> dict[str, Target]:
        """The study's targets, each with the config's own resources beneath its own."""
        known = self._config.targets
        targets = {}
        labels = self._config.studies[name].targets or [default_target(schema, self._has_gpu)]
        for i, label in enumerate(labels):
            place = ("studies", name, "targets", i)
            if label not in known:
                raise self._document.error(place, unknown("target", label, known))
            target = known[label]
            if target.backend not in schema.backends:
                raise self._document.error(place, f"the kernel has no `{target.backend}` function")
            common = self._config.resources
            common = without_gpus(common) if target.backend == "cpu" else common
            targets[label] = target.model_copy(update={"resources": common | target.resources})
        return targets


def _defaults(schema: Schema, target: Target) -> dict[str, Value]:
    return {
        name: axis.default for name, axis in schema.backends[target.backend].items() if axis.role == "tuning"
    }


def default_target(schema: Schema, has_gpu: bool) -> str:
    return "gpu" if "cuda" in schema.backends and (has_gpu or "cpu" not in schema.backends) else "cpu"
