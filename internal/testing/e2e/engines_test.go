//go:build linux && engines

package e2e

import (
	"os"
	"testing"

	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

// engineSwarm returns a function that runs a line in the shared directory of a desk with two peers, where Slurm's commands
// are hecate's, and python is that of scripts/engines-test.
func engineSwarm(t *testing.T, files map[string]string) func(line string) string {
	prefix := os.Getenv("HECATE_TEST_ENGINES")
	if prefix == "" {
		t.Fatal("run scripts/engines-test")
	}
	desk, _, _ := newSerialLAN(t).twoPeers("")
	for name, content := range files {
		desk.Write("w/"+name, content)
	}
	desk.Run("hecate slurm-commands slurm; cp -r w /srv")
	return func(line string) string {
		t.Helper()
		return foldSpace(desk.Run(slurmPrelude + "python() { " + prefix + `/bin/python "$@"; }; ` + line))
	}
}

func TestEnginesSacctAnswersAsSlurmsDoes(t *testing.T) {
	compareWithSlurm(t, testnet.Accounting, "sacct-calls.sh")
}

// submititProgram's last job sleeps until it is warned of its time limit, and finishes once it has been requeued.
const submititProgram = `
import os, socket, time, submitit

def meet(i):
    open("met-%d" % i, "w").close()
    while sum(name.startswith("met-") for name in os.listdir()) < 4: time.sleep(0.1)
    return i * i, socket.gethostname()

class Trainer:
    def __call__(self, resumed=False):
        while not resumed: time.sleep(0.1)
        return "resumed"
    def checkpoint(self, resumed=False):
        return submitit.helpers.DelayedSubmission(self, True)

executor = submitit.AutoExecutor(folder="logs")
executor.update_parameters(timeout_min=5, slurm_partition="dev", mem_gb=1)
job = executor.submit(pow, 2, 5)
print(executor.cluster, job.result())
squares, hosts = zip(*(task.result() for task in executor.map_array(meet, range(4))))
print(*squares, *sorted(set(hosts)))
failure = executor.submit(int, "x")
print("invalid literal" in str(failure.exception()))
while failure.watcher.get_state(failure.job_id, mode="force") == "RUNNING": time.sleep(0.1)
print(job.state, failure.state)
executor.update_parameters(timeout_min=1, slurm_signal_delay_s=50)
print(executor.submit(Trainer()).result())
`

func TestEnginesSubmitit(t *testing.T) {
	run := engineSwarm(t, map[string]string{"main.py": submititProgram})
	if got := run("python main.py"); got != "slurm 32 0 1 4 9 a b True COMPLETED FAILED resumed" {
		t.Errorf("got %s", got)
	}
}

const daskProgram = `
import socket, dask.bag
from dask.distributed import Client
from dask_jobqueue import SLURMCluster

with SLURMCluster(cores=2, processes=1, memory="1GB", walltime="00:10:00") as cluster, Client(cluster) as client:
    cluster.scale(jobs=2)
    client.wait_for_workers(2)
    print(*sorted(client.run(socket.gethostname).values()), dask.bag.range(1000, npartitions=20).sum().compute())
`

func TestEnginesDask(t *testing.T) {
	run := engineSwarm(t, map[string]string{"main.py": daskProgram})
	if got := run("python main.py && until [ -z \"$(squeue -h)\" ]; do sleep 0.1; done"); got != "a b 499500" {
		t.Errorf("got %s", got)
	}
}

const snakefile = `
rule all:
    input: expand("{i}.txt", i=[1, 2])
    output: "all.txt"
    shell: "sort {input} >{output}"
rule part:
    output: "{i}.txt"
    threads: 2
    resources: mem_mb=500, runtime=5
    shell: "touch {wildcards.i}.up; until [ -e 1.up -a -e 2.up ]; do sleep 0.1; done; hostname >{output}"
`

func TestEnginesSnakemake(t *testing.T) {
	testutil.NeedProgram(t, "snakemake")
	run := engineSwarm(t, map[string]string{"Snakefile": snakefile})
	for _, flags := range []string{"--cluster 'sbatch -c {threads}'", "--slurm"} {
		if got := run("rm -f *.txt *.up; snakemake -j 2 " + flags + " >&2; cat all.txt"); got != "a b" {
			t.Errorf("%s: got %s", flags, got)
		}
	}
	if got := run("rm all.txt; snakemake -j 2 --cluster sbatch >&2; cat all.txt"); got != "a b" {
		t.Errorf("with a bare sbatch: got %s", got)
	}
}
