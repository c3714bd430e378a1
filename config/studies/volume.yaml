# Why can a GPU lose to one CPU core on 2^21 float64 triangles? docs/volume.md has the answer.
targets:
  gpu:
    arch: sm_90

studies:
  volume:
    kernel: volume
    targets: [gpu, cpu]
    grid:
      - mesh: random
        size: {from: 2**5, to: 2**23, times: 4}
        reduction: [serial, two_pass, fused]
        formula: [determinant, factored]
        threads: 1
      - mesh: ../meshes/knot.ply
        size: 4096 # What the file holds. For a file, it only labels the points.
        layout: [aos, soa, indexed]
        reduction: [serial, two_pass, fused]
        threads: 1
    report:
      focus: {mesh: random, size: 2**21}

  # With a cold cache, a CPU's smallest calls are spent reloading the interpreter. Here they are not.
  volume_warm:
    kernel: volume
    targets: [gpu, cpu]
    grid:
      size: {from: 2**5, to: 2**17, times: 2}
      threads: 1
    measure: {cache: warm}
