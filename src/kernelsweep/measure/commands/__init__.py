"""Builds, runs and measures a kernel that is an existing program."""
