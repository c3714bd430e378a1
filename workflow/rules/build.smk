# It has no input where nothing can be built, and still runs, to say so.
rule build:
    input:
        session.builds(),
    output:
        touch(routing.built),
    localrule: True


for name, each in routing.of_stage("build").items():

    rule:
        name:
            name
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
            place=each.place,
        shell:
            "({params.setup} {params.step} build {params.shard:q} {output:q} {params.cores} {params.place})"
            " > {log:q} 2>&1"
