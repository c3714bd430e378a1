for name, each in routing.of_stage("measure").items():

    rule:
        name:
            name
        input:
            lambda wildcards: session.awaited(wildcards.shard),
        output:
            routing.marker(name),
        log:
            routing.log(name),
        threads: each.reserved
        resources:
            **each.allocation.resources,
        params:
            step=STEP,
            setup=each.setup,
            shard=routing.shard(name).as_posix(),
            cores=each.allocation.cores,
            memory=each.memory,
            place=each.place,
        shell:
            "({params.setup} {params.step} measure {params.shard:q} {output:q} {params.cores} {params.memory}"
            " {params.place}) > {log:q} 2>&1"


# One file for the whole study, so that `aggregate` has the same input in a later run with nothing to do.
rule seal:
    input:
        lambda wildcards: session.measurements(wildcards.study),
    output:
        touch(folders.seal("{study}", routing.run)),
    localrule: True
