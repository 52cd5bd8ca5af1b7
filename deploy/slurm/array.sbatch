#!/bin/bash
# One shard of a study, as a task of a job array whose ids count from 0. submit-array.sh submits it.
#SBATCH --job-name=fsdask-shard
#SBATCH --array=0-15
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@120
#SBATCH --requeue
#SBATCH --open-mode=append

# With exec, the early SIGTERM reaches fsdask, which stores its work.
exec fsdask run "$@" --workers "$SLURM_CPUS_PER_TASK" \
    --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT"
