# What each of the other tuning axes of collisions is worth. docs/collisions.md has the results.
targets:
  gpu:
    arch: sm_90

studies:
  collisions_tuning:
    kernel: collisions
    targets: [gpu]
    grid:
      - &defaults {size: 2**22, steps: 8}
      - {<<: *defaults, block_size: [128, 256, 768, 1024]}
      - {<<: *defaults, cell_size: [1.25, 2]}
      - {<<: *defaults, sort_every: [0, 8]}
    measure: {leaders: 0}
