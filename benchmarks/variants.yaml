# Every choice of the built-in kernels' tuning axes, on small and odd problems. variants.py runs these.
targets:
  gpu:
    arch: sm_90

studies:
  volume:
    kernel: volume
    grid:
      - &every
        mesh: sphere
        size: 20011
        layout: [aos, soa, indexed]
        formula: [determinant, factored]
        precision: [float64, float32]
        reduction: [serial, two_pass, fused]
      - {<<: *every, mesh: random, size: 31, block_size: 96, items_per_thread: 3}
    measure: &brief {cache: warm, leaders: 0}

  lbm:
    kernel: lbm
    grid:
      - &inflow
        size: 40x19x7
        steps: 7
        reynolds: 20
        flow: channel
        boundary: inflow
        obstacle: sphere
        storage: [moments, populations]
        precision: [float64, float32, int16]
        steps_per_pass: [1, 2, 3]
        layout: [soa, aos, vectors]
      - {<<: *inflow, collision: bgk, layout: none}
      - {<<: *inflow, precision: float32, layout: none, pitch: tight, loops: rolled}
      - {<<: *inflow, precision: float32, layout: none, rows_per_thread: [1, 2], max_registers: 64}
      - &flows
        size: 40x19x7
        steps: 7
        reynolds: 20
        flow: [taylor_green, shear_wave, cavity, channel]
        collision: [regularised, bgk]
        steps_per_pass: [1, 2]
      - {<<: *flows, flow: channel, boundary: open}
    where:
      - collision == regularised or storage != moments
      - rows_per_thread != 2 or storage == moments or steps_per_pass > 1
    measure: *brief

  photons:
    kernel: photons
    grid:
      histories: 100003
      schedule: [persistent, buffer, events]
      buffer_size: 10007
      layout: [aos, soa]
      precision: [float32, float64]
      constants: [values, pointers, compiled]
      lookup: [direct, binary, linear]
    where: [schedule != persistent or layout == aos]
    measure: *brief

  barnes_hut:
    kernel: barnes_hut
    grid:
      - &tree
        particles: clustered
        size: 3001
        method: tree
        precision: [float32, float64]
        order: [1, 2, 3, 4, 5, 6]
        tolerance: 1e-2
      - {<<: *tree, method: [auto, direct], order: none}
    measure: *brief

  collisions:
    kernel: collisions
    grid:
      size: 2003
      steps: [1, 5]
      radius_spread: 3
      masses: area
      search: [grid, pairs]
      layout: [aos, aos_wide, soa]
      staging: [none, records, padded, transposed]
    measure: *brief
