"""Changes to what Snakemake's logger prints."""

import logging
import sys
from typing import Any

from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake_interface_logger_plugins.common import LogEvent

from kernelsweep.pipeline import messages

# Progress lines that `--quiet progress` lets through, several for each job.
_CHATTER = ("Select jobs to execute", "Execute ", "Touching output file")


def adjust(workflow: Any) -> None:
    if not any(isinstance(handler, _Failures) for handler in logger.handlers):
        logger.addHandler(_Failures())
    if Quietness.PROGRESS in (workflow.output_settings.quiet or ()):
        logger.addFilter(lambda record: not str(record.msg).startswith(_CHATTER))


class _Failures(logging.Handler):
    """Says why a job failed, as it fails. `--quiet rules` hides Snakemake's own word on that."""

    def emit(self, record: logging.LogRecord) -> None:
        job = vars(record)
        if job.get("event") == LogEvent.JOB_ERROR:
            print(
                *messages.failed_job(job["rule_name"], job["rule_msg"], job["log"]), sep="\n", file=sys.stderr
            )


def handlers(workflow: Any) -> list[logging.Handler]:
    listener = workflow.logger_manager.queue_listener
    return [*logger.handlers, *(listener.handlers if listener else ())]
