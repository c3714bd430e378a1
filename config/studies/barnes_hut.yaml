# What does each digit of accuracy cost, how does the time grow, where does the tree overtake the direct
# sum, and which launch settings matter? docs/barnes_hut.md has the answers.
targets:
  gpu:
    arch: sm_90

studies:
  barnes_hut_accuracy:
    kernel: barnes_hut
    targets: [gpu]
    grid:
      size: 1e6
      particles: [random, aligned]
      tolerance: [1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7]
    measure: {leaders: 0}
    report: {x: tolerance, color: particles, focus: {particles: random}}

  barnes_hut_scaling:
    kernel: barnes_hut
    targets: [gpu]
    grid:
      size: [1e3, 3e3, 6e3, 1e4, 3e4, 1e5, 3e5, 1e6, 3e6, 1e7]
      method: [tree, direct]
      order: 4
    where: [method == tree or size <= 3e5]
    measure: {leaders: 0}
    report: {x: size, color: method}

  barnes_hut_launch:
    kernel: barnes_hut
    targets: [gpu]
    grid:  # One stage at a time. Each stage's own time is in the dataset, as stage_box and so on.
      - &defaults {size: 1e6, order: 4}
      - {<<: *defaults, box_block_size: [32, 1024]}
      - {<<: *defaults, box_blocks_per_sm: [1, 4]}
      - {<<: *defaults, sort_block_size: [32, 1024]}
      - {<<: *defaults, sort_blocks_per_sm: [1, 4]}
      - {<<: *defaults, build_block_size: [32, 1024]}
      - {<<: *defaults, build_blocks_per_sm: [1, 4]}
      - {<<: *defaults, summary_block_size: [32, 512]}
      - {<<: *defaults, summary_blocks_per_sm: [1, 2]}
      - {<<: *defaults, walk_block_size: [32, 512]}
      - {<<: *defaults, walk_blocks_per_sm: [1, 2, 3]}
    measure: {leaders: 4}
