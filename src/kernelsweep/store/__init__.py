"""Journals, shard files, and their aggregation into a study's dataset."""

import os

# HDF5's locks fail on NFS, and no file here has two writers.
os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")
