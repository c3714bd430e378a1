"""Checks and times points, in a worker process that a supervisor replaces when it dies."""
