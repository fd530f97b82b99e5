#!/bin/bash
# Runs a job that listens for SIGUSR1, and queues it again until it has finished:
#
#     sbatch requeue.sbatch python3 resume_dmrg.py results/chain
#
# The warning must come early enough for one step of the solver and one save.
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@900
#SBATCH --requeue
#SBATCH --open-mode=append

# The shell runs a trap only between commands, so the job runs beside it.
"$@" &
job=$!
trap 'warned=yes; kill -USR1 "$job"' USR1
trap 'cancelled=yes; kill -TERM "$job"' TERM

# A signal ends `wait` early.
while kill -0 "$job" 2>/dev/null; do
  wait "$job"
done
wait "$job"
status=$?

# 75 is a job that has saved and stopped.
if [[ $warned && ! $cancelled ]] && ((status == 75)); then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
