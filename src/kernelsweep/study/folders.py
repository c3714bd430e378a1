"""Where everything under `results/` lies."""

from dataclasses import dataclass
from pathlib import Path

RESULTS = Path("results")


@dataclass(frozen=True)
class Folders:
    """One set of measurements: `results/`, or `results/<tag>/`."""

    root: Path

    @property
    def index(self) -> Path:
        return self.root / "index.html"

    def dataset(self, study: str) -> Path:
        return self.root / study / "study.nc"

    def report(self, study: str) -> Path:
        return self.root / study / "report.html"

    def figures(self, study: str) -> Path:
        return self.root / study / "figures"

    def store(self, study: str) -> Path:
        """The measurements themselves. Everything else is derived from these and the config."""
        return self.root / study / "store"

    def manifest(self, study: str) -> Path:
        """The points of the study as last planned."""
        return self.store(study) / "manifest.json"

    def summary(self, study: str) -> Path:
        """The findings, for the terminal and the index."""
        return self.store(study) / "summary.json"

    def derived_tables(self, study: str) -> list[Path]:
        """What aggregation always writes."""
        names = ("study.nc", "points.csv", "best.json", "findings.md")
        return [*(self.root / study / name for name in names), self.summary(study)]

    def derived(self, study: str) -> list[Path]:
        scaling = self.root / study / "scaling.csv"  # Only some studies have one.
        return [*self.derived_tables(study), scaling, self.report(study), *self.figures(study).glob("*.svg")]

    def log(self, study: str, step: str) -> Path:
        return self.work / "logs" / f"{study}.{step}.log"

    @property
    def work(self) -> Path:
        return self.root / ".work"

    @property
    def runs(self) -> Path:
        return self.work / "runs"

    def run(self, run: str) -> Path:
        return self.runs / run

    def seal(self, study: str, run: str) -> Path:
        """Exists once every job that `run` planned for the study has ended well."""
        return self.work / "seals" / study / run

    def basis(self, study: str) -> Path:
        """Which plan and which stored files a complete dataset was made from."""
        return self.seal(study, "basis.json")

    @property
    def snapshots(self) -> Path:
        return self.work / "kernels"

    @property
    def compiled(self) -> Path:
        return self.work / "compiled"

    @property
    def programs(self) -> Path:
        """Where executables are built and run."""
        return self.work / "programs"

    @property
    def ceilings(self) -> Path:
        return self.work / "ceilings"
