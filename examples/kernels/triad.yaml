summary: An OpenMP program, as it is.
backend: cpu
problem:
  size: 2**20
tuning:
  level: [2, 0, 3]
  chunk: 4096
build: cc -O{level} -fopenmp triad.c -o triad -lm
run: ./triad {size}
env:
  OMP_SCHEDULE: dynamic,{chunk}
time: {pattern: "took {number} ms", unit: ms}
check: {pattern: "largest error: {number}", limit: 1e-12}
work: {items: size, bytes: 24 * size}
