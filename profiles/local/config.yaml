# This machine. Measure jobs run one at a time, each with all the cores.
cores: all
keep-going: true
scheduler: greedy
rerun-incomplete: true
rerun-triggers: mtime
quiet: [rules, progress, host, reason]
