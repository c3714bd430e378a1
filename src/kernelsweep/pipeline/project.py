"""Starts a project: a folder in which `snakemake` and `kernelsweep run` work."""

import json
from pathlib import Path

from kernelsweep.errors import KernelsweepError
from kernelsweep.study import json_schema
from kernelsweep.study.source import HOME

_FIRST = ("Snakefile", "config/config.yaml", "kernels/saxpy.py")
_IGNORED = "results/\n.snakemake/\n__pycache__/\n"
_LINK = "slurm"  # `--profile slurm` does not look in profiles/.


def start(folder: Path, examples: bool) -> list[str]:
    """Gives the names of the files that it added. It changes none that exists, and so may add none."""
    template = HOME / "examples"
    names = [path.relative_to(template).as_posix() for path in template.glob("*/[!_.]*")] if examples else []
    files = {name: (template / name).read_bytes() for name in (*_FIRST, *sorted(names))}
    files |= {path.relative_to(HOME).as_posix(): path.read_bytes() for path in HOME.glob("profiles/*/*.yaml")}
    files["config/schema.json"] = json.dumps(json_schema.of_config(), indent=2).encode() + b"\n"
    files[".gitignore"] = _IGNORED.encode()
    for snakefile in (folder / "Snakefile", folder / "workflow/Snakefile"):
        if snakefile.is_file() and b"kernelsweep" not in snakefile.read_bytes():
            raise KernelsweepError(
                f"{snakefile} is another workflow's. Give a new folder, or use kernelsweep there as a module"
            )
    added = [
        name for name in (*files, _LINK) if not (folder / name).exists() and not (folder / name).is_symlink()
    ]
    try:
        for name in added:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if name == _LINK:
                (folder / name).symlink_to(Path("profiles", name))
            else:
                (folder / name).write_bytes(files[name])
    except OSError as error:
        raise KernelsweepError(f"cannot write {error.filename}: {error.strerror}") from None
    return added
