# yaml-language-server: $schema=schema.json

# resources: {slurm_account: lab, slurm_partition: gpu, runtime: 30}
studies:
  saxpy:
    kernel: saxpy    # kernels/saxpy.py. `kernelsweep kernels` also lists the built-in ones.
    grid:
      size: {from: 2**16, to: 2**22, times: 8}
      block_size: [64, 256, 1024]    # On a GPU.
      in_place: [false, true]        # On a CPU.
