package state_test

import (
	"testing"

	"hecate/internal/host/environ"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/slurm/sbatch"
)

func TestAJobGoesOnlyToAnAgentWithTheCapabilitiesItNeeds(t *testing.T) {
	r := newRig(t, "", "a", "b")
	submit := func(umask int, flags string) {
		sub := clientapi.Submission{Argv: []string{"job.sbatch"}}
		sub.Script = &jobspec.Script{Slurm: &sbatch.Slurm{}, Traits: &environ.Traits{Umask: umask}}
		_, sub.Flags = settings(flags)
		if _, err := r.Admission.Submit(sub); err != nil {
			t.Fatal(err)
		}
		r.settle()
	}
	r.disconnect("a")
	submit(0o077, "node=a")
	r.expect("1", "queued on no node: a is down") // its agent may be upgraded when it returns

	r.agents["a"].old = true
	r.connect("a")
	r.expect("1", "rejected*a has an older hecate, which cannot honour its umask and limits")
	submit(0o077, "prefer=a")
	r.expect("2", "running on b")
	submit(0o022, "prefer=a")
	r.expect("3", "running on a")
}
