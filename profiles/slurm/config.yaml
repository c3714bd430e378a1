# A SLURM cluster. Accounts, partitions and GPU models belong in the config's `resources`.
executor: slurm
jobs: 100
keep-going: true
scheduler: greedy
rerun-incomplete: true
rerun-triggers: mtime
latency-wait: 60
quiet: [rules, progress, host, reason]
default-resources:
  mem_mb: 6000
  runtime: 60
# For a workflow's other rules: sacct hangs where accounting is off, and after scancel.
slurm-status-command: squeue
# The default of 40 makes a trivial job take over a minute.
slurm-init-seconds-before-status-checks: 6
# A preempted job goes on from its journal.
slurm-requeue: true
