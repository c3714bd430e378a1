rule aggregate:
    input:
        lambda wildcards: session.seals[wildcards.study],
    output:
        folders.derived_tables("{study}"),
    log:
        folders.log("{study}", "aggregate"),
    localrule: True
    threads: 4
    params:
        step=STEP,
        root=folders.root.as_posix(),
        scheduler=routing.dask_scheduler,
    shell:
        "{params.step} aggregate {params.root:q} {wildcards.study:q} {threads} {params.scheduler:q} > {log:q} 2>&1"


rule report:
    input:
        folders.dataset("{study}"),
    output:
        report(
            folders.report("{study}").as_posix(),
            caption="../captions/report.rst",
            category="{study}",
            labels={"file": "report.html"},
        ),
        report(
            directory(folders.figures("{study}")),
            patterns=["{name}.svg"],
            caption="../captions/figure.rst",
            category="{study}",
            labels={"file": "{name}.svg"},
        ),
    log:
        folders.log("{study}", "report"),
    localrule: True
    params:
        step=STEP,
        root=folders.root.as_posix(),
    shell:
        "{params.step} report {params.root:q} {wildcards.study:q} > {log:q} 2>&1"


rule index:
    input:
        [folders.report(study) for study in session.studies],
    output:
        folders.index,
    log:
        folders.work / "index.log",
    localrule: True
    params:
        step=STEP,
        root=folders.root.as_posix(),
    shell:
        "{params.step} index {params.root:q} > {log:q} 2>&1"
