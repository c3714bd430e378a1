# plan -> build -> measure -> aggregate -> report. config/README.md describes the config.

from kernelsweep.pipeline.routing import STEP
from kernelsweep.pipeline.session import begin

session = begin(workflow, config)
routing, folders = session.routing, session.folders


report: "workflow/captions/workflow.rst"


wildcard_constraints:
    study="[^/]+",
    shard="[^/]+",


# The seals are listed too: Snakemake would not make one for a dataset that exists.
rule all:
    input:
        session.seals.values(),
        [folders.derived_tables(study) for study in session.studies],
        [(folders.report(study), folders.figures(study)) for study in session.studies],
        folders.index,
    localrule: True


rule datasets:
    input:
        session.seals.values(),
        [folders.derived_tables(study) for study in session.studies],
    localrule: True


include: "workflow/rules/build.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/report.smk"
