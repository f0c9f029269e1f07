package exec_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hecate/exec"
)

// fakeSlurm accepts at most three tasks, as under a submit limit, and never runs them. It logs every call.
const fakeSlurm = `#!/bin/sh
cd "${0%/*}"
echo "${0##*/} $(echo "$*" | grep -o -e '--array=[^ ]*')" >>calls
case "${0##*/} $*" in
sbatch*--array=1-[4-9]* | sbatch*--array=[4-9]*) echo 'sbatch: error: AssocMaxSubmitJobLimit' >&2; exit 1 ;;
sbatch*) echo 7; for task in 1 2 3; do echo "7|$task|PENDING|N/A|Priority|x"; done >queue ;;
squeue*) cat queue ;;
esac
`

// installFake installs a script as each of Slurm's commands. It returns their environment, and a function that
// returns and clears the log of calls.
func installFake(t *testing.T, script string) (env func() []string, calls func() string) {
	bin := t.TempDir()
	files := map[string]string{
		"sbatch": script, "squeue": script, "scancel": script, "scontrol": script, "queue": "", "calls": "",
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(bin, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return func() []string { return []string{"PATH=" + bin + ":/usr/bin:/bin"} }, func() string {
		synctest.Wait() // the executor's timers may fire at the same instant as the test's
		data, _ := os.ReadFile(filepath.Join(bin, "calls"))
		_ = os.Truncate(filepath.Join(bin, "calls"), 0)
		return string(data)
	}
}

func startArray(t *testing.T, executor exec.Executor, size int64) (tasks []exec.Process) {
	stage := t.TempDir()
	for index := range size {
		batch := &exec.Batch{Stage: stage, Array: "a", Index: index + 1}
		process, err := executor.Start(t.Context(), exec.Spec{Dir: t.TempDir(), Batch: batch})
		if err != nil {
			t.Fatal(err)
		}
		tasks = append(tasks, process)
	}
	return tasks
}

// The clock is synctest's, so an hour takes no time; the commands are real processes.
func TestSlurmHalvesPiecesAndPollsRarely(t *testing.T) {
	env, calls := installFake(t, fakeSlurm)
	synctest.Test(t, func(t *testing.T) {
		executor := exec.NewSlurm(exec.Config{Sockets: t.TempDir()}, env)
		defer executor.Close()
		tasks := startArray(t, executor, 6)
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
		got := calls()
		if n := strings.Count(got, "\n"); got != strings.Repeat("squeue \n", n) || n < 58 || n > 60 {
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

func TestASubmitLimitIsWaitedOutOnlyIfItCanPass(t *testing.T) {
	for _, c := range []struct {
		limit, queue string
		refused      bool
	}{
		{"AssocMaxSubmitJobLimit", "", true},
		{"QOSMaxSubmitJobPerUserLimit", "5|N/A|COMPLETED|N/A|None|x", true},
		{"AssocMaxSubmitJobLimit", "5|N/A|RUNNING|N/A|None|x", false},
		{"AssocGrpSubmitJobsLimit", "", false},
	} {
		env, calls := installFake(t, fmt.Sprintf(`#!/bin/sh
echo "${0##*/}" >>"${0%%/*}/calls"
case $0 in *sbatch) echo 'sbatch: error: %s' >&2; exit 1 ;; *squeue) echo '%s' ;; esac`, c.limit, c.queue))
		synctest.Test(t, func(t *testing.T) {
			executor := exec.NewSlurm(exec.Config{Sockets: t.TempDir()}, env)
			defer executor.Close()
			tasks := startArray(t, executor, 4)
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			for _, task := range tasks {
				result, _ := task.Wait(ctx)
				refused := result.Ending == exec.Refused && strings.Contains(result.Note, c.limit)
				if refused != c.refused {
					t.Errorf("%+v: got %+v", c, result)
				}
			}
			if n := strings.Count(calls(), "sbatch"); n > 20 || !c.refused && n < 12 {
				t.Errorf("%+v: sbatch ran %d times in an hour", c, n)
			}
		})
	}
}
