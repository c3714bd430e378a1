"""Compiling, launching and probing. The one place that knows numba-cuda's and CuPy's internals."""
