"""A study's points with their ids. An id changes exactly when the point must be measured again."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kernelsweep.errors import KernelsweepError, unknown
from kernelsweep.study.axes import Schema, Value, input_path
from kernelsweep.study.config import Config, Measure, Target
from kernelsweep.study.describe import describe
from kernelsweep.study.document import Document
from kernelsweep.study.grid import Space
from kernelsweep.study.input_files import file_digest
from kernelsweep.study.question import Question, Reader
from kernelsweep.study.shards import Point, gpu_model, without_gpus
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

    def manifest(self) -> dict[str, Any]:
        """What the dataset takes from the plan: which points there are, and how they are labelled."""
        values = [point.axes for point in self.points]
        axes = {}
        for name, axis in self.schema.axes.items():
            column = [point.get(name) for point in values]
            if any(value is not None for value in column):
                axes[name] = {"role": axis.role, "description": axis.description, "values": column}
        return {
            "study": self.name,
            "kernel": self.source.origin.stem,
            "kernel_digest": self.source.digest,
            "focus": self.focus,
            "question": asdict(self.question),
            "recipe": self.recipe,
            "ids": [point.id for point in self.points],
            "targets": [point.target for point in self.points],
            "axes": axes,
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
        expansions = {backend: space.expand(backend) for backend in {t.backend for t in targets.values()}}
        digests: dict[str, str] = {}
        points = []
        for label, target in targets.items():
            axes = schema.backends[target.backend]
            problem = [key for key, axis in axes.items() if axis.role == "problem"]
            # The target's name counts: two targets may differ only in a partition, and so in hardware.
            shared = [source.digest, label, target.backend, gpu_model(target.resources)]
            shared += [study.measure.cache, str(TIMING_METHOD)]
            for values in expansions[target.backend].points:
                files = [str(value) for key, value in values.items() if axes[key].is_file(value)]
                for file in files:
                    if file not in digests:
                        digests[file] = self._digest(name, file)
                identity = json.dumps([shared, values, [digests[file] for file in files]], sort_keys=True)
                tuning = dict(values)
                own = {key: tuning.pop(key) for key in problem}
                points.append(Point(hashlib.sha256(identity.encode()).hexdigest()[:20], label, own, tuning))
        dropped = {label: expansions[target.backend].dropped for label, target in targets.items()}
        reader = Reader(self._document, name, study, schema)
        question = Question(
            baseline=reader.baseline([point.tuning for point in points]),
            defaults={label: _defaults(schema, target) for label, target in targets.items()},
            max_error=study.max_error,
            counters=study.measure.counters,
            derived_from=space.derived_from(),
            **reader.charts(),
        )
        focus = reader.focus([point.problem for point in points])
        asked = focus, question, self._recipe(name, targets, digests)
        return StudyPoints(
            name, source, schema, study.measure, targets, self._base, digests, points, dropped, *asked
        )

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
        except KernelsweepError as error:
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
