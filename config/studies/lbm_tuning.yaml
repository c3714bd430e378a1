# What each of the solver's other tuning axes is worth. docs/lbm.md has the results.
targets:
  gpu:
    arch: sm_90

studies:
  lbm_tuning:
    kernel: lbm
    targets: [gpu]
    grid:
      - &box {size: 256, steps: 120, storage: moments, precision: float32, steps_per_pass: 2, layout: vectors}
      - {<<: *box, precision: [float64, float32, int16], steps_per_pass: [1, 2, 3]}
      - {<<: *box, layout: [soa, aos]}
      - {<<: *box, block_shape: [16x16, 32x16, 64x7], rows_per_thread: 1}
      - {<<: *box, storage: populations}
      - {<<: *box, storage: populations, steps_per_pass: 1, layout: [soa, aos]}

  lbm_pitch:
    kernel: lbm
    targets: [gpu]
    grid:
      size: 250x300x170
      steps: 120
      collision: bgk
      steps_per_pass: 1
      pitch: [padded, tight]
