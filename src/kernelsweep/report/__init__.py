"""Findings, charts and pages, from a study's dataset alone."""
