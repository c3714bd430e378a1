# Does staging through shared memory pay, why may padding change nothing, and what does an array for each
# field gain? docs/collisions.md has the answers.
targets:
  gpu:
    arch: sm_90

studies:
  collisions_layout:
    kernel: collisions
    targets: [gpu]
    grid:
      - &sorted
        size: 2**22
        discs: sorted
        layout: [aos, aos_wide, soa]
        staging: [none, records, padded, transposed]
      - {<<: *sorted, discs: random, staging: [none, padded]}
      - {<<: *sorted, steps: 8, staging: [none, padded]}
    baseline: {layout: aos, staging: none}
    measure: {counters: all, leaders: 4}
    report: {focus: {discs: sorted, steps: 1}, heatmap: [layout, staging]}

  collisions_pairs:
    kernel: collisions
    targets: [gpu]
    grid: {size: 2**16, search: pairs, staging: [none, records, padded, transposed]}
    baseline: {staging: none}
    measure: {counters: all, leaders: 4}
