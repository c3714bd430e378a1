# For sites that use conda. In this folder: conda env create --file environment.yaml
name: kernelsweep
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.14
  - pip
  # The CUDA packages are wheels that must match each other. Use cuda12 for a driver before 580.
  - pip: [".[cuda13]"]
