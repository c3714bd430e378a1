"""The `kernelsweep` command. Each command imports what it needs, so that `--help` is quick."""

import faulthandler
import json
import os
import sys
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer

from kernelsweep.errors import KernelsweepError
from kernelsweep.startup import collect_rarely, hidden

_IMPORTED_AT_ONCE = 5

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


@app.callback()
def _about() -> None:
    """GPU parameter studies: which settings are fastest, how does that scale, and why?"""


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="It is made if need be.")] = Path(),
    examples: Annotated[bool, typer.Option("--examples", help="Add a kernel of each kind.")] = False,
) -> None:
    """Start a project: a Snakefile, a config, profiles and an example kernel. No file is overwritten."""
    from kernelsweep.pipeline.project import start

    added = start(folder, examples)
    print(
        f"Added to {folder}: {', '.join(added)}"
        if added
        else f"{folder} has all of a project's files already"
    )
    print("In it, `kernelsweep run` measures on this machine, and `snakemake --profile slurm` on a cluster.")


@app.command()
def schema(
    program: Annotated[bool, typer.Option("--program", help="That of a YAML kernel instead.")] = False,
) -> None:
    """Print the config's JSON schema, for an editor."""
    from kernelsweep.study import json_schema

    print(json.dumps(json_schema.of_program() if program else json_schema.of_config(), indent=2))


@app.command(context_settings={"ignore_unknown_options": True})
def run(words: Annotated[list[str] | None, typer.Argument(metavar="[FILE] [OPTIONS]...")] = None) -> None:
    """Run a config's studies, with results/ under the current folder. FILE is config/config.yaml by default.

    What follows FILE goes to snakemake: -n, --profile slurm, --cores 4, --config study=NAME, datasets.
    """
    from kernelsweep.study.config import CONFIG_VARIABLE, DEFAULT_CONFIG, parse
    from kernelsweep.study.document import Document
    from kernelsweep.study.source import HOME

    first, *rest = words or ["all"]
    file = Path(first)
    if first.startswith("-") or (first in ("all", "datasets", "build") and not file.is_file()):
        file, rest = DEFAULT_CONFIG, words or []
        if any(word.endswith((".yaml", ".yml", ".json")) for word in rest):
            raise KernelsweepError(f"give the config first, as in `kernelsweep run FILE {first}`")
        if not file.exists():
            raise KernelsweepError(f"there is no {file}: give a config first, or run `kernelsweep init`")
    parse(Document.read(file))  # Snakemake takes seconds to start.
    options = [
        word
        for option in rest
        for word in (option.split("=", 1) if option.startswith("--profile=") else [option])
    ]
    if "--profile" not in options and "SNAKEMAKE_PROFILE" not in os.environ:
        options = ["--profile", "local", *options]
    for i, (flag, name) in enumerate(pairwise(options)):
        if flag == "--profile" and name in ("local", "slurm") and not Path(name, "config.yaml").exists():
            own = Path("profiles", name)
            options[i + 1] = str(own if own.is_dir() else HOME / own)
    # Not as --configfile: Snakemake's own reader fails on UTF-16, and on text such as `2024-13-45`.
    os.environ[CONFIG_VARIABLE] = str(file.absolute())
    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(HOME / "Snakefile")]
    os.execv(sys.executable, [*command, *options])


@app.command()
def solve(
    kernel: Annotated[str, typer.Argument(help="A kernel's name, or its path.")],
    axes: Annotated[list[str] | None, typer.Argument(metavar="[AXIS=VALUE]...", show_default=False)] = None,
    target: Annotated[
        str | None, typer.Option(help="gpu or cpu; by default the GPU where there is one.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the answer as netCDF.")] = None,
    best: Annotated[Path | None, typer.Option(help="Take the tuning axes from a study's best.json.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Check and time it as a study does, instead.")
    ] = False,
) -> None:
    """Run one point in the foreground and give its answer."""
    given: dict[str, str] = {}
    for setting in axes or ():
        name, equals, value = setting.partition("=")
        if not equals or name == "target":
            raise KernelsweepError(f"expected AXIS=VALUE or --target NAME, not {setting!r}")
        if name in given:
            raise KernelsweepError(f"the axis {name!r} is given twice")
        given[name] = value
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise KernelsweepError(f"cannot write {output}: give a file in a folder that exists")

    from kernelsweep.files import replacing
    from kernelsweep.measure import answer
    from kernelsweep.study.kernel import explain

    faulthandler.enable()
    paths = answer.freeze(kernel)
    try:
        dataset = answer.answer_of(answer.load(*paths), target, given, best, check)
    except KernelsweepError:
        raise
    except (Exception, SystemExit) as error:
        raise KernelsweepError(explain(error, *paths)) from None
    for label, variable in dataset.data_vars.items():
        shape = ", ".join(f"{dimension}: {length}" for dimension, length in variable.sizes.items())
        print(
            f"{label} = {variable.item()!r}" if variable.ndim == 0 else f"{label}: {variable.dtype} ({shape})"
        )
    if output:
        with replacing(output) as scratch, hidden("dask.array"), hidden("distributed"):
            dataset.to_netcdf(scratch, engine="netcdf4", auto_complex=True)
        print(f"wrote {output}")


@app.command()
def kernels(
    names: Annotated[list[str] | None, typer.Argument(help="Only these names or paths.")] = None,
) -> None:
    """List the kernels and their axes."""
    from concurrent.futures import ProcessPoolExecutor

    from kernelsweep.study.describe import describe_named
    from kernelsweep.study.source import named_kernels

    pool = ProcessPoolExecutor(_IMPORTED_AT_ONCE)
    schemas = {name: pool.submit(describe_named, name) for name in names or named_kernels()}
    for name, described in schemas.items():
        try:
            schema = described.result()
        except KernelsweepError as error:
            if names:
                raise
            print(f"{name}: {error}\n")  # One broken kernel must not hide the others.
            continue
        print(f"{name} ({', '.join(schema.backends)}): {schema.summary}")
        for axis in schema.axes.values():
            having = [backend for backend, axes in schema.backends.items() if axis.name in axes]
            role = axis.role + (f", {having[0]} only" if len(having) < len(schema.backends) else "")
            default = "no default" if axis.required else f"default {axis.default}"
            print(f"  {axis.name:<18} {role:<18} {axis.summary()}; {default}")
            if axis.description:
                print(f"  {'':<37} {axis.description}")
        print()


@app.command()
def status(tag: Annotated[str | None, typer.Option(help="That of `--config tag=NAME`.")] = None) -> None:
    """Count each study's stored, failed, running, queued and pending points, under results/."""
    from kernelsweep.pipeline.status import lines
    from kernelsweep.study.folders import RESULTS, Folders

    print(*lines(Folders(RESULTS / (tag or ""))), sep="\n")


@app.command()
def report(
    study: Annotated[Path, typer.Argument(help="A study.nc, or its folder.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder; by default the dataset's.")
    ] = None,
) -> None:
    """Draw a study's report and state its findings, from its dataset alone."""
    from kernelsweep.report import bundle

    bundle.start()
    from kernelsweep.report import commands

    with hidden("dask.array"):
        commands.report(study, output)


@app.command()
def compare(
    old: Annotated[Path, typer.Argument(help="A study.nc, its folder, or a tag's folder of studies.")],
    new: Annotated[Path, typer.Argument(help="The same, measured later.")],
    threshold: Annotated[str, typer.Option(help="The least change that counts, as 5% or 0.05.")] = "5%",
    everything: Annotated[
        bool, typer.Option("--all", help="List every point, however many there are.")
    ] = False,
) -> None:
    """Compare two measurements of a study.

    Exits with 1 if a point got slower, went missing or is no longer ok, and with 2 if it cannot compare them.
    """
    from kernelsweep.report import commands

    with hidden("dask.array"):
        raise typer.Exit(commands.compare_paths(old, new, threshold, everything))


def main() -> None:
    collect_rarely()
    try:
        app()
    except KernelsweepError as error:
        sys.exit(f"error: {error}")
