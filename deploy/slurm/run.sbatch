#!/bin/bash
# The client and its scheduler as a job. With fsdask on the PATH, in a folder that all nodes share:
#   sbatch run.sbatch study.toml --archive results --cluster cluster.toml
#SBATCH --job-name=fsdask
#SBATCH --cpus-per-task=2
#SBATCH --mem=4G
#SBATCH --time=24:00:00
#SBATCH --signal=B:TERM@120
#SBATCH --requeue
#SBATCH --open-mode=append

# With exec, the early SIGTERM reaches fsdask, which stores its work and cancels its workers.
exec fsdask run "$@"
