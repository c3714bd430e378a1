"""Joins the stages to Snakemake: what the Snakefile calls, and what its rules run."""
