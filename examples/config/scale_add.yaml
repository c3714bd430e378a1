# yaml-language-server: $schema=schema.json

targets:
  gpu: {arch: sm_90}    # For `build`, which needs no GPU.
studies:
  scale_add:
    kernel: scale_add
    grid:
      block_size: [64, 128, 256, 512, 1024]
      items: [1, 2, 4, 8]
      unroll: [1, 2, 4]
    where: [unroll <= items]
    measure: {cache: warm}
