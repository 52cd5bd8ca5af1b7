#!/bin/bash
# A study as a job array, and then a job that computes whatever a lost task left.
# With fsdask on the PATH, in a folder that all nodes share:
#   ./submit-array.sh 16 study.toml --archive results --fuse
set -euo pipefail

if [[ $# -lt 2 || ! $1 =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: $0 SHARDS STUDY --archive ARCHIVE [other options of fsdask run]" >&2
    exit 2
fi
shards=$1
shift
here=$(dirname "$0")
cores=2  # of the last job

# --parsable prints "ID" or "ID;CLUSTER".
array=$(sbatch --parsable --array="0-$((shards - 1))" "$here/array.sbatch" "$@" | cut -d ';' -f 1)
echo "The shards are job $array."

# With afterany, it runs however the tasks ended. With afterok, a lost task would block it for ever.
last=$(sbatch --parsable --dependency="afterany:$array" --cpus-per-task="$cores" \
    "$here/run.sbatch" "$@" --workers "$cores" | cut -d ';' -f 1)
echo "The study is finished when job $last is."
