# Which layout and launch shape suit a large closed surface on this card?
targets:
  gpu:
    arch: sm_90

studies:
  volume_tuning:
    kernel: volume
    targets: [gpu]
    grid:
      mesh: sphere
      size: 2**22
      layout: [aos, soa, indexed]
      precision: [float64, float32]
      block_size: {from: 64, to: 1024, times: 2}
      items_per_thread: [1, 2, 4]
