# yaml-language-server: $schema=../workflow/config.schema.json
# The demo: on the GPU where there is one, else on the CPU. README.md beside this file is the reference.
studies:
  volume_demo:
    kernel: volume
    grid:
      mesh: sphere
      size: {from: 2**10, to: 2**22, times: 4}
      layout: [aos, soa, indexed]
      precision: [float64, float32]
      block_size: [128, 256]
