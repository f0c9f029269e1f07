//go:build linux

package e2e

import (
	"strings"
	"testing"
)

const callScript = `#!/bin/bash
#SBATCH --job-name=call
#SBATCH --array=1-100
#SBATCH --cpus-per-task=4   # for the caller
#SBATCH --mem=16G
#SBATCH --time=02:00:00
#SBATCH --output=logs/call_%A_%a.log
#SBATCH --mail-type=END
#SBATCH --partition=long
cd "$SLURM_SUBMIT_DIR"
sample=$(sed -n "${SLURM_ARRAY_TASK_ID}p" sample_list.txt)
srun --mpi none caller "$sample" "$SLURM_CPUS_PER_TASK"
`

func TestSlurmScriptRunsUnchangedOnNodesThatShareADirectory(t *testing.T) {
	l := newLAN(t)
	desk, _, _ := l.host("desk", "bash"), l.bare("lab1", "bash"), l.bare("lab2", "tcsh")
	setTable(desk, "[defaults]\nmem_free_min_pct = 0\n"+
		"[node.desk]\nslots = 4\n[node.lab1]\nslots = 4\n[node.lab2]\nslots = 4")
	desk.Run("hecate add --yes 'lab[1-2]'")

	// The script has a byte order mark and CRLF line ends, as if it were written on Windows.
	desk.Write("work/call.sbatch", strings.ReplaceAll("\ufeff"+callScript, "\n", "\r\n"))
	desk.Write("work/env/bin/caller", "#!/bin/sh\necho $1 $2 $(hostname)\n")
	desk.Run("seq -f 'sample%g' 100 >work/sample_list.txt; cp -r work /srv/")
	expect(t, desk.Try("cd work; hecate route --json call.sbatch"), 0,
		`"cpus": 4`, `"memory_bytes": 17179869184`, `"time_limit_s": 7200`, `"array_size": 100`)

	// From the shared /srv, the tasks spread over all three nodes. --mem is lowered for small test machines.
	const submit = "PATH=/srv/work/env/bin:$PATH hecate submit --parsable --mem 100M "
	expect(t, desk.Try("cd /srv/work; hecate wait $("+submit+"call.sbatch)"), 0,
		"ignored, unless it goes to a Slurm cluster: --mail-type, --partition")
	got := desk.Run("cd /srv/work/logs; ls | wc -l; cut -d' ' -f1,2 call_1_37.log; cut -d' ' -f3 * | sort -u")
	if got != "100\nsample37 4\ndesk\nlab1\nlab2" {
		t.Errorf("got %q", got)
	}

	// Homes have the same path on every host but are not shared, so from there the job needs a copy.
	expect(t, desk.Try("cd work; "+submit+"--node lab1 call.sbatch"), 69,
		"does not share this directory, so try --workdir copy --out")
	desk.Run("cd work; hecate wait $(" + submit + "--workdir copy --env PATH --array 1-6 --exclude desk call.sbatch); " +
		"grep sample5 logs/call_3_5.log")
}

func TestBatchScriptGetsItsSubmittersUmaskAndLimits(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Run("hecate nodes") // starts the daemons with the default limits
	const report = "echo $(umask) $(ulimit -n) $(ulimit -s)\n"
	desk.Write("p/all.sh", "#!/bin/sh\n#SBATCH -o out\n"+report)
	desk.Write("p/stack.sh", "#!/bin/sh\n#SBATCH --propagate=STACK\n"+report)

	const submit = "cd p; umask 027; ulimit -S -n 555; ulimit -S -s 4096; hecate run "
	expectOutput(t, desk, submit+"all.sh; stat -c %a out", "0027 555 4096 640")
	expectOutput(t, desk, submit+"stack.sh", "0027 "+desk.Run("ulimit -n")+" 4096")
	expectOutput(t, desk, submit+"umask", desk.Run("umask")) // not a batch script
}

func TestBatchScriptFailsIfItsDirectoryWasRenamed(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Write("work/job.sbatch", "#!/bin/sh\n#SBATCH --output=logs/%j\ntouch result\n")
	desk.Run("hecate drain desk; cd work; hecate submit job.sbatch; mv ~/work ~/moved; hecate resume desk")
	expect(t, desk.Try("hecate wait 1"), 127, "cannot start in /home/op/work")
	expectOutput(t, desk, "ls -d work moved/*", "moved/job.sbatch")
}
