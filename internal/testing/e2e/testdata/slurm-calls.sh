# Each line is given to a real Slurm and to hecate, and the answers are compared. Slurm spends an id on each task of an
# array, and on some jobs that it refuses, so those come last.

# The variables of a job and of a step. Those left out name Slurm's daemons, or need a slurmdbd. Beyond Slurm's,
# hecate sets the job's start and end times, and SLURM_MEM_PER_NODE also with --mem-per-cpu.
printf '%s\n' 'env | grep -E "^(SLURM|ENVIRONMENT|TMPDIR|HOSTNAME)" | grep -vE "_(CONF|WORKING_CLUSTER|QOS|.*PORT|UMASK|.*GROUP_0)=" |' 'sed -E "s/(PID|[UG]ID|CLUSTER_NAME|IPADDR|COMM_HOST)=.+/\1/" | grep -vE "JOB_(START|END)_TIME" | sort' >vars
sbatch -W -J vars -n2 -c2 --mem=100 -t 5 --ntasks-per-node=2 --comment=hi --wrap 'sh vars'; cat slurm-1.out
sbatch -W --parsable --mem-per-cpu=100 --export=ALL,HOME -o %x-%j.txt --wrap 'unset SLURM_MEM_PER_NODE; sh vars; srun -n1 sh vars | grep -vE "^(ENVIRONMENT|HOSTNAME|TMPDIR)"'; cat wrap-2.txt

# Scripts, their arguments and their exit codes.
printf '#!/bin/sh\n#SBATCH -J piped -o out -e err\necho $SLURM_JOB_NAME; echo trouble >&2; exit 3\n' | sbatch --wait; echo $?; cat out err
printf '#!/bin/sh\n#SBATCH -J first\necho $SLURM_JOB_NAME "$@"; pwd\n' >job.sh; mkdir sub; sbatch -QW -J second -D sub job.sh -x 'a b'; cat sub/slurm-4.out

# Steps.
sbatch -QW -n2 -o steps --wrap 'srun -l printenv SLURM_PROCID | sort; srun -o rank-%t-%s --chdir sub pwd; cat sub/rank-*'; cat steps
sbatch -QW -o steps --wrap 'exec 2>&1; export A=1 B=2; srun --export=A,C=3 /bin/sh -c "echo \$A\$B\$C"; echo in | srun cat; srun -n2 true; echo $?; srun sh -c "exit 7"'; echo $?; cat steps
sbatch -QW -o steps --wrap 'scontrol show hostnames; scontrol show hostnames $SLURM_JOB_NODELIST'; cat steps

# The queue.
sbatch -t 1-2 -J longername1 --comment note --mem 1G -c2 --wrap 'trap "echo got USR1" USR1; touch ready; while :; do sleep 0.1; done'; await 8 RUNNING
sbatch -H -t 90 -J held --wrap true; sbatch -d afterok:8 -t 1:30 --wrap true
squeue -S i -o '%.18i %.9P %.8j %.8u %.2t %.6D %N'; squeue --me -h -t R -o '%A|%F|%K|%T|%r|%R|%B|%l|%m|%C|%c|%k|%Z|%S|%V'
squeue -h -n held -o '%i %T %M %l'; squeue -h -u op -j 10,99 -o %l; squeue -j 8 -O jobid,name:5,state:.12,exit_code,reason
squeue -h -t all -j 3 -o '%i %T %r'; squeue -h -j 3
squeue -j 99
squeue -j x
squeue --zork
scontrol show job 8 | tr ' ' '\n' | grep -E '^(JobId|JobName|JobState|Reason|Restarts|ExitCode|TimeLimit|Partition|NodeList|BatchHost|NumCPUs|Command|WorkDir|Comment|Std...?)='
scontrol -o show job 3 | grep -o 'JobState=[A-Z]*\|ExitCode=[0-9:]*'
scontrol show job 99
scontrol show hostnames 'a[01-02],b'; scontrol show hostlist a1,a2
scontrol zork
scontrol requeue 99
scontrol requeue 9
scontrol update job=9 timelimit=5; squeue -h -j 9 -o %l; scontrol release 9; await 9 COMPLETED
sinfo -p hecate; sinfo -p hecate -s; sinfo -p hecate -h -o '%R|%c|%C|%F|%T|%l|%a|%D|%N|%n'; sinfo -p hecate -N; sinfo -R

# Signals and cancelling.
until [ -e ready ]; do sleep 0.05; done; scancel -b -s USR1 8; until grep got slurm-8.out; do sleep 0.05; done
scancel -s ZZ 8
scancel -s USR1 99
scancel
scancel x
scancel 99; scancel -n nosuch
scancel 10; scancel -n longername1; await 8 CANCELLED; squeue -h

# srun by itself.
srun -Q -n2 -l sh -c 'echo $SLURM_PROCID; exit $SLURM_PROCID' 2>&1 | sort
echo in | srun -Q sh -c 'cat; exit 5' 2>said; echo $?; cat said
srun

# The calls that Nextflow makes.
printf '#!/bin/bash\n#SBATCH -J nf-a_(1)\n#SBATCH -o /srv/w/.command.log\n#SBATCH --no-requeue\n#SBATCH --signal B:USR2@30\n#SBATCH -t 00:10:00\n#SBATCH --mem 1024M\necho $SLURM_JOB_NAME\n' >.command.run
sbatch .command.run; await 13 COMPLETED; cat .command.log; squeue --noheader -o '%i %t' -t all -p hecate -u op | sort -n

# An array, whose ids must agree everywhere.
sbatch -W -a 1-5:2 -o 'task-%A_%a-%j' --wrap 'test -e task-${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID-$SLURM_JOB_ID && env | grep ^SLURM_ARRAY | sort && squeue -h -j $SLURM_JOB_ID -o "%i %K" | grep "$SLURM_ARRAY_TASK_ID$"'; cat task-14_*
sbatch --parsable -H -a 1-5%2 --wrap true >id; { squeue -h -o '%i %K %T'; scancel $(cat id)_2 $(cat id)'_[4-5]'; squeue -h -r -o %i; } | sed "s/^$(cat id)_/ID_/"

# Refusals. Before Slurm's message, hecate gives its own cause.
sbatch nosuch
sbatch
echo 'echo hi' >plain; sbatch plain
sbatch --zork
sbatch -t
sbatch -t zz --wrap true
sbatch --mem zz --wrap true
sbatch -c x --wrap true
sbatch --wrap true plain
printf '#!/bin/sh\n#SBATCH --zork\n' | sbatch
for flags in '-a zz' '-C zork' '-w zork' '--mem 999G' '-d zork:1'; do sbatch $flags --wrap true 2>said; echo $?; tail -1 said; done
