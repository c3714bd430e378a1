# Why do two versions of one solver, with equal results, differ in speed? docs/lbm.md has the answer.
# `snakemake build --configfile config/studies/lbm.yaml` shows the three cases without a GPU.
targets:
  gpu:
    arch: sm_90

studies:
  lbm:
    kernel: lbm
    targets: [gpu]
    grid:
      - &pull {size: 256, steps: 60, collision: bgk, steps_per_pass: 1, loops: rolled}
      - <<: *pull
        loops: unrolled
        max_registers: [none, 48, 40, 32, 24]
    measure: {counters: true}
