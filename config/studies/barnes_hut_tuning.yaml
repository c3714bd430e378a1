# The opening rule by hand, and what the other tuning axes of barnes_hut are worth.
# docs/barnes_hut.md has the results.
targets:
  gpu:
    arch: sm_90

studies:
  barnes_hut_rule:
    kernel: barnes_hut
    targets: [gpu]
    grid:
      size: 1e6
      order: [1, 3, 5]
      itolsq: [2, 4]
      epssq: [0, 16, 100]
    max_error: 1e-3
    measure: {leaders: 0}

  barnes_hut_tuning:
    kernel: barnes_hut
    targets: [gpu]
    grid:
      - &defaults {size: 1e6, order: 4}
      - {<<: *defaults, order: [2, 3, 5, 6]}
      - {<<: *defaults, leaf_size: [8, 256]}
      - {<<: *defaults, depth_limit: 4}
      - {<<: *defaults, precision: float64}
    measure: {leaders: 0}
