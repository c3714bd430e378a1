studies:
  s:
    kernel: k.py
    grid: {size: [100, 1000], way: [add, multiply, wrong], threads: 1}
    measure: {cache: warm}
