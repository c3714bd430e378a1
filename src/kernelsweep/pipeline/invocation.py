"""The config, the options and the defaults that Snakemake was started with."""

import os
from pathlib import Path
from typing import Any

from kernelsweep.errors import KernelsweepError
from kernelsweep.pipeline.sweep import OPTIONS
from kernelsweep.study.config import CONFIG_VARIABLE, DEFAULT_CONFIG, Config
from kernelsweep.study.document import Document, as_typed


def gives_memory(workflow: Any) -> bool:
    """Whether the profile does. Snakemake's own formula would give these jobs 1 GB."""
    defaults = workflow.resource_settings._parsed_default_resources.args
    return any(each.startswith("mem") and "input.size_mb" not in each for each in defaults)


def of_command(workflow: Any) -> tuple[Document, dict[str, Any]]:
    """The config, and the options."""
    given = [os.environ.pop(CONFIG_VARIABLE)] if CONFIG_VARIABLE in os.environ else []
    files = [*given, *workflow.config_settings.configfiles] or [DEFAULT_CONFIG]
    if len(files) > 1:
        raise KernelsweepError("give one config file: they replace the default, and are never merged")
    # As typed: Snakemake's own reading makes `tag=1.10` a number.
    options = dict(entry.split("=", 1) for entry in workflow.config_settings.config_args or ())
    return Document.read(Path(files[0])), options


def of_module(config: dict[str, Any]) -> tuple[Document, dict[str, Any]]:
    """A module's `config` has the options, and a `file` or the studies themselves."""
    if "studies" not in config:
        options = dict(config)
        return Document.read(Path(options.pop("file", DEFAULT_CONFIG))), options
    # This may be the other workflow's whole config.
    own, options = (
        {key: config[key] for key in keys if key in config} for keys in (Config.model_fields, OPTIONS)
    )
    return Document.of(as_typed(own), "the module's config"), options
