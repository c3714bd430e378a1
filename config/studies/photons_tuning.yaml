# What each of the other tuning axes of photons is worth. docs/photons.md has the results.
targets:
  gpu:
    arch: sm_90

studies:
  photons_tuning:
    kernel: photons
    targets: [gpu]
    grid:
      - &block {histories: 1e8, schedule: [persistent, buffer, events]}
      - {<<: *block, schedule: persistent, lookup: [binary, linear]}
      - {<<: *block, schedule: persistent, block_size: [64, 256]}
      - {<<: *block, schedule: persistent, precision: float64}
