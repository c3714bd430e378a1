"""`report.html`, which needs no other file, and the figures beside it."""

import json
from importlib.metadata import version
from pathlib import Path

import yaml
from markupsafe import Markup

from kernelsweep.analysis.results import Results
from kernelsweep.files import write_text
from kernelsweep.report import bundle, tables, words
from kernelsweep.report.figures import specification, write_svgs
from kernelsweep.report.findings import Story
from kernelsweep.report.render import render

MOST_WINNERS = 40
_LONGEST_CONFIG = 200_000


def write_report(results: Results, story: Story, path: Path) -> None:
    specifications = {figure.name: specification(figure) for figure in story.figures}
    drawn = write_svgs(specifications, path.parent / "figures")
    recipe = json.loads(results.attributes.get("recipe", "{}"))
    # The config was read as text, and reads back the same without quotes.
    config = (
        yaml.dump(
            recipe["config"], Dumper=_Plain, default_flow_style=None, sort_keys=False, allow_unicode=True
        )
        if recipe
        else ""
    )
    failures, messages = tables.failures(results)
    page = render(
        "report.html",
        results=results,
        story=story,
        words=words,
        svgs={name: Markup(svg) for name, svg in drawn.items()},  # Vega has escaped the text in them.
        specifications=specifications,
        vega=Markup(bundle.script()) if drawn else "",
        most_winners=MOST_WINNERS,
        points=tables.points(results),
        failures=failures,
        messages=messages,
        machines=tables.machines(results),
        config=config if len(config) <= _LONGEST_CONFIG else "",
        files=recipe.get("files", {}),
        version=version("kernelsweep"),
    )
    write_text(path, page)


class _Plain(yaml.SafeDumper):
    yaml_implicit_resolvers = {}  # noqa: RUF012

    def represent_data(self, data: object) -> yaml.Node:
        return super().represent_data(data if isinstance(data, dict | list | str) else str(data))
