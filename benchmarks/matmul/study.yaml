studies:
  matmul:
    kernel: matmul.py
    grid:
      block_x: [8, 16, 32]
      block_y: [4, 8, 16, 32]
      tile_x: [1, 2, 4, 8]
      tile_y: [1, 2, 4, 8]
      depth: [8, 16, 32]
      unroll: [1, 8]
      padding: [0, 4]
      transposed: [false, true]
      interleaved: [false, true]
    where:
      - 64 <= block_x * block_y <= 512
      - block_x * tile_x <= 128 and block_y * tile_y <= 128
    measure: {cache: warm, shard_size: 2000}
