"""The files that follow from a study's dataset without drawing anything."""

import re
from pathlib import Path

from kernelsweep.analysis.parallel import scaling_table, series
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.winners import winners
from kernelsweep.files import write_json, write_text
from kernelsweep.report import words
from kernelsweep.report.findings import Story
from kernelsweep.report.parts import Finding
from kernelsweep.store.table import write_csv

# An underscore inside a word means nothing to Markdown.
_MARKUP = re.compile(r"[\\`*\[\]<>|~$&@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def write_answers(results: Results, story: Story, folder: Path) -> None:
    write_json(folder / "best.json", winners(results), indent=2)
    write_text(folder / "findings.md", markdown(results, story))
    if found := series(results):
        write_csv(scaling_table(results, found), folder / "scaling.csv")


def markdown(results: Results, story: Story) -> str:
    figures = {figure.name for figure in story.figures}

    def item(finding: Finding) -> str:
        name = finding.anchor
        link = f"[chart](figures/{name}.svg)" if name in figures else f"[{name}](report.html#{name})"
        return f"- {_text(finding.text)} ({link})"

    kernel = _text(words.line(results.attributes["kernel"]))
    lines = [
        f"# {_text(words.line(results.name))}",
        "",
        f"Kernel {kernel}. {story.tally}.",
        "",
        *map(item, story.leading),
    ]
    lines += ["", "## Further findings", "", *map(item, story.further)] if story.further else []
    return "\n".join(lines) + "\n"


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
