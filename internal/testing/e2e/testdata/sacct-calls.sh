# These calls are compared as those of slurm-calls.sh are, but Slurm needs its slurmdbd for them.
echo 'until sacct -nP -j $1 -o jobid,state | grep -q "$2"; do sleep 0.1; done' >recorded

sbatch -W -J longername12 -c2 --mem 100 -t 5 --wrap true; sh recorded 1 'batch|COMPLETED'; sh recorded 1 '^1|COMPLETED'
sbatch -W --mem 1G -t 1-2 --wrap 'exit 3'; sh recorded 2 'batch|FAILED'; sh recorded 2 '^2|FAILED'
sbatch --mem 1G -t 5 --wrap 'touch ready; sleep 100'; until [ -e ready ]; do sleep 0.05; done; sh recorded 3 'batch|RUNNING'; sh recorded 3 '^3|RUNNING'
sacct; sacct -b -j 3; sacct -X -n -s R
sacct -p -j 1,2 -o user,partition,nodelist,reqmem,timelimit,timelimitraw,ncpus,reqcpus,nnodes,workdir,submit,start,end
sacct -j 1 --format jobid%5,jobname%-14,state%3,nodelist,ExitCode,JobIDRaw
sacct -X --parsable2 --noheader --name longername12 --starttime now-1hour --endtime now --format=JobIdRaw,State
scancel 3; sh recorded 3 'batch|CANCELLED'; sh recorded 3 '^3|CANCELLED'; sacct -nP -j 3 -o jobid,state,exitcode | sed "s/$(id -u)/UID/"
sbatch -W -a 0-1 --wrap 'exit $SLURM_ARRAY_TASK_ID'; for line in '0.batch|COMPLETED' '1.batch|FAILED' '_0|COMPLETED' '_1|FAILED'; do sh recorded 4 $line; done
sacct -o JobID,State,NodeList --parsable2 -j 4; sacct -nP -j 4_1 -o jobid,exitcode
sacct -j 99
sacct -o zork
sacct -S zork
