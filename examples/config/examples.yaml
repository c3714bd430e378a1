# yaml-language-server: $schema=schema.json

studies:
  row_norms:    # Any callable.
    kernel: row_norms
    grid: {rows: [2**10, 2**14], in_place: [false, true]}
  triad:        # An existing executable.
    kernel: triad
    grid: {level: [0, 2], chunk: [64, 4096]}
