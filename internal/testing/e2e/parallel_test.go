//go:build linux && parallel

package e2e

import (
	"os"
	"strings"
	"testing"

	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

// withSolver compiles testdata/solver.c in a project on the desk, with one of Debian's two MPI libraries.
func withSolver(t *testing.T, desk *testnet.Host, library string) {
	testutil.NeedProgram(t, "mpicc."+library)
	source, err := os.ReadFile("testdata/solver.c")
	if err != nil {
		t.Fatal(err)
	}
	initProject(t, desk)
	desk.Write("p/solver.c", string(source))
	desk.Run("cd p; mpicc." + library + " -O1 -o solver solver.c")
}

func useLibrary(library string, hosts ...*testnet.Host) {
	for _, h := range hosts {
		h.Write("mpirun", "#!/bin/sh\nexec /usr/bin/mpirun."+library+` "$@"`)
		h.Install(h.Path("mpirun"), "mpirun")
	}
}

func TestParallelMPI(t *testing.T) {
	for _, library := range []string{"openmpi", "mpich"} {
		t.Run(library, func(t *testing.T) {
			desk, a, b := newSerialLAN(t).twoPeers("")
			withSolver(t, desk, library)
			useLibrary(library, a, b)
			const run = "cd p; hecate run --nodes 2 --cpus 2 --prefer a --mpi "
			const all = "rank 0 of 4 on a rank 1 of 4 on a rank 2 of 4 on b rank 3 of 4 on b sum 6"
			logins := b.SSHLog()
			expectOutput(t, desk, run+"./solver 2 | sort", all)
			expectOutput(t, desk, "hecate logs --rank 2 1", "rank 2 of 4 on b")
			expect(t, desk.Try(run+"./solver 2 3 || echo failed"), 0, "failed\n", "rank 3 on b failed first")
			desk.Write("job.sh", "#!/bin/sh\n#SBATCH -N2 --ntasks-per-node=2 -w a\nmpirun ./solver 2 | sort")
			expectOutput(t, desk, "cp p/solver job.sh /srv; cd /srv; hecate run job.sh", all)

			desk.Run("cd p; hecate submit --nodes 2 --mpi ./solver 100000")
			desk.Await("hecate logs 4", "(?s)rank.*rank")
			desk.Run("hecate cancel 4")
			for _, h := range []*testnet.Host{a, b} {
				h.Await("pgrep -c 'solver|orted|hydra|mpirun'", "^0")
			}
			if b.SSHLog() != logins {
				t.Errorf("somebody has logged in to b:\n%s", b.SSHLog())
			}
		})
	}
}

// ddpProgram trains a model on each rank's own data, so the weights agree only if the gradients were shared. A rank whose
// node has a pipe ~/input reads a byte from it in each step.
const ddpProgram = `
import os, sys, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
optimiser, path, pipe = torch.optim.SGD(model.parameters(), lr=0.01), os.path.expanduser("~/input"), None
torch.manual_seed(dist.get_rank())
print("rank", dist.get_rank(), "of", dist.get_world_size())
for step in range(int(sys.argv[1])):
    pipe = pipe or os.path.exists(path) and open(path, "rb", 0)
    if pipe and not pipe.read(1): pipe = None
    start = time.thread_time()
    while time.thread_time() - start < 0.02: sum(range(20000))
    optimiser.zero_grad(); model(torch.randn(8, 4)).pow(2).mean().backward(); optimiser.step()
print(model.module.weight.sum().item())
dist.destroy_process_group()
`

func withTorch(t *testing.T, desk *testnet.Host) (torchrun string) {
	prefix := os.Getenv("HECATE_TEST_TORCH")
	if prefix == "" {
		t.Fatal("run scripts/parallel-test")
	}
	initProject(t, desk)
	desk.Write("p/train.py", ddpProgram)
	return prefix + "/bin/torchrun"
}

func TestParallelTorchrun(t *testing.T) {
	desk, _, _ := newSerialLAN(t).twoPeers("")
	torchrun := withTorch(t, desk)
	expectOutput(t, desk, "cd p; hecate run --nodes 2 -- "+torchrun+" train.py 5 | sort | uniq -c | "+
		"sed 's/ -*0\\..*/ weights/'",
		"2 weights 1 rank 0 of 2 1 rank 1 of 2")
}

// Each of the two ranks has one of the machine's cores to itself, until the test slows rank 1.
func TestParallelSlowRank(t *testing.T) {
	for name, command := range map[string]func(*testing.T, *testnet.Host) string{
		"solver": func(t *testing.T, desk *testnet.Host) string {
			withSolver(t, desk, "openmpi")
			return "--mpi 'exec taskset -c $HECATE_RANK ./solver 100000'"
		},
		"train.py": func(t *testing.T, desk *testnet.Host) string {
			return "'exec taskset -c $HECATE_RANK " + withTorch(t, desk) + " train.py 100000'"
		},
	} {
		t.Run(name, func(t *testing.T) {
			desk, _, b := newSerialLAN(t).twoPeers("")
			desk.Run("cd p; hecate submit --nodes 2 --prefer a " + command(t, desk))
			desk.Await("hecate logs 1", "(?s)rank.*rank")
			desk.Await("hecate triage 1", "is balanced|cannot tell") // the start is not
			for _, fault := range []struct{ start, why, stop string }{
				{"for i in 1 2; do setsid taskset -c 1 yes >/dev/null & done", "waiting for a core", "pkill -x yes"},
				{"mkfifo input; (while echo; do sleep 0.2; done >input) >/dev/null &", "blocked on data",
					"rm input; pkill -f '[m]kfifo'"},
				{"pkill -STOP -nf '[ /]" + name + "'", "stopped", "pkill -CONT -nf '[ /]" + name + "'"},
			} {
				b.Run("exec 2>/dev/null; " + fault.start)
				result := desk.Try("hecate triage 1; true")
				t.Log(result.Stdout)
				expect(t, result, 0, "slow-rank", "rank 1 on b holds up the others of job 1: it is "+fault.why)
				b.Try(fault.stop)
			}
			if result := desk.Try("hecate triage 1"); strings.Contains(result.Stdout, "holds up the others of") {
				t.Errorf("with no fault: %s", result)
			}
			desk.Run("hecate cancel 1")
		})
	}
}
