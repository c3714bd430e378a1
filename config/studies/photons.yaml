# What does the way of passing read-only data cost, and why has the buffer a best size?
# docs/photons.md has the answers.
targets:
  gpu:
    arch: sm_90

studies:
  photons_constants:
    kernel: photons
    targets: [gpu]
    grid:
      histories: 1e8
      schedule: [persistent, buffer]
      constants: [pointers, values, compiled]
    baseline: {schedule: persistent, constants: pointers}
    measure: {counters: true}

  photons_buffer:
    kernel: photons
    targets: [gpu]
    grid:
      - &buffer {schedule: buffer, histories: 1e8, layout: aos, buffer_size: [1e3, 1e4]}
      - {<<: *buffer, layout: [aos, soa], buffer_size: [1e5, 3e5, 1e6, 3e6, 1e7, 3e7, 1e8]}
      - {<<: *buffer, histories: 1e9, buffer_size: [1e6, 3e6, 1e7, 3e7, 1e8]}
      - {<<: *buffer, histories: 5e9, buffer_size: [3e6, 1e7, 3e7]}
    measure: {timeout: 120, leaders: 0}  # A call takes up to several seconds.
    report: {x: buffer_size, color: layout, focus: {histories: 1e8}}
