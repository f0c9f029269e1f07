package exec_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hecate/exec"
)

// fakeSlurm takes three tasks at most, as under a submit limit, and never runs them. It notes every call.
const fakeSlurm = `#!/bin/sh
cd "${0%/*}"
echo "${0##*/} $(echo "$*" | grep -o -e '--array=[^ ]*')" >>calls
case "${0##*/} $*" in
sbatch*--array=1-[4-9]* | sbatch*--array=[4-9]*) echo 'sbatch: error: AssocMaxSubmitJobLimit' >&2; exit 1 ;;
sbatch*) echo 7; for task in 1 2 3; do echo "7|$task|PENDING|N/A|Priority|x"; done >queue ;;
squeue*) cat queue ;;
esac
`

// The clock is synctest's, so an hour takes no time; the commands are real processes.
func TestSlurmIsAPoliteClient(t *testing.T) {
	bin := t.TempDir()
	for name, content := range map[string]string{"sbatch": fakeSlurm, "squeue": fakeSlurm, "scancel": fakeSlurm, "scontrol": fakeSlurm, "queue": "", "calls": ""} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	calls := func() string {
		data, _ := os.ReadFile(filepath.Join(bin, "calls"))
		_ = os.Truncate(filepath.Join(bin, "calls"), 0)
		return string(data)
	}
	synctest.Test(t, func(t *testing.T) {
		executor := exec.NewSlurm(exec.Config{Sockets: t.TempDir()}, func() []string { return []string{"PATH=" + bin + ":/usr/bin:/bin"} })
		defer executor.Close()
		var tasks []exec.Process
		stage := t.TempDir()
		for index := range int64(6) {
			process, err := executor.Start(t.Context(), exec.Spec{Dir: t.TempDir(), Batch: &exec.Batch{Stage: stage, Array: "a", Index: index + 1}})
			if tasks = append(tasks, process); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(10 * time.Second)
		if got := calls(); !strings.Contains(got, "sbatch --array=1-6\nsqueue \nsbatch --array=1-3\n") {
			t.Errorf("it does not halve a piece that is over the limit:\n%s", got)
		}
		for _, process := range tasks[3:] {
			process.Cancel()
		}
		time.Sleep(10 * time.Minute)
		calls()
		time.Sleep(time.Hour)
		if got := calls(); got != strings.Repeat("squeue \n", strings.Count(got, "\n")) || strings.Count(got, "\n") < 58 || strings.Count(got, "\n") > 60 {
			t.Errorf("an hour of waiting took:\n%s", got)
		}
		for _, process := range tasks {
			process.Cancel()
			if result, err := process.Wait(t.Context()); result.Ending != exec.Cancelled {
				t.Error(fmt.Sprint(result, err))
			}
		}
		time.Sleep(time.Hour)
		if got := calls(); got != "scancel \n" {
			t.Errorf("with no jobs there, it called:\n%s", got)
		}
	})
}
