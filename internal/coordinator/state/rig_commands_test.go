package state_test

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// settings parses flags such as "cpus=2 type=tests".
func settings(flags string) (jobType string, all []route.Setting) {
	for flag := range strings.FieldsSeq(flags) {
		if key, value, _ := strings.Cut(flag, "="); key == "type" {
			jobType = value
		} else {
			all = append(all, route.Setting{Key: route.Key(key), Value: value})
		}
	}
	return jobType, all
}

func (r *rig) trySubmit(flags string) (clientapi.Receipt, error) {
	sub := clientapi.Submission{Argv: []string{"work"}, Dir: "/home/me/link", RealDir: "/home/me/project"}
	sub.Type, sub.Flags = settings(flags)
	defer r.settle()
	return r.Admission.Submit(sub)
}

// submit submits a job for each set of flags, and returns the id of the last.
func (r *rig) submit(flags ...string) (id string) {
	r.t.Helper()
	for _, one := range flags {
		receipt, err := r.trySubmit(one)
		r.must(err)
		id = receipt.Job.Ref.String()
	}
	return id
}

func (r *rig) ref(id string) job.Ref {
	ref, err := job.ParseRef(id)
	r.must(err)
	return ref
}

// submitArray submits an array with tasks 1 to last.
func (r *rig) submitArray(last int64) {
	r.t.Helper()
	r.submitPayload(jobspec.Payload{Tasks: array.Range(1, last)}, "")
}

func (r *rig) submitPayload(payload jobspec.Payload, flags string) {
	r.t.Helper()
	sub := clientapi.Submission{Argv: []string{"work"}, Payload: payload}
	sub.Type, sub.Flags = settings(flags)
	_, err := r.Admission.Submit(sub)
	r.must(err)
	r.settle()
}

func (r *rig) tryRetry(id, flags string) (clientapi.Receipt, error) {
	amendment := clientapi.Amendment{Ref: r.ref(id)}
	amendment.Type, amendment.Flags = settings(flags)
	defer r.settle()
	return r.Admission.Retry(amendment)
}

func (r *rig) retry(id, flags string) {
	r.t.Helper()
	_, err := r.tryRetry(id, flags)
	r.must(err)
}

func (r *rig) tryUpdate(id, flags string) error {
	amendment := clientapi.Amendment{Ref: r.ref(id)}
	amendment.Type, amendment.Flags = settings(flags)
	defer r.settle()
	_, err := r.Admission.Amend(amendment)
	return err
}

// expectError checks that err contains want.
func (r *rig) expectError(err error, want string) {
	r.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		r.t.Errorf("got the error %v, want %q", err, want)
	}
}

func (r *rig) cancel(id string) {
	r.t.Helper()
	_, err := r.Admission.Cancel([]job.Ref{r.ref(id)})
	r.must(err)
	r.settle()
}

// drain does not call settle, so that a test can combine it with other events. The same holds for resume.
func (r *rig) drain(reason string, nodes ...string) {
	r.t.Helper()
	_, err := r.Drain(clientapi.DrainRequest{Nodes: nodes, Reason: reason})
	r.must(err)
}

func (r *rig) resume(nodes ...string) {
	r.t.Helper()
	_, err := r.Drain(clientapi.DrainRequest{Nodes: nodes, Resume: true})
	r.must(err)
}

func (r *rig) job(id string) clientapi.Job {
	r.t.Helper()
	j, err := r.Views.Job(r.ref(id))
	r.must(err)
	return j
}

// expect checks that a job's "STATE on NODE: REASON" begins with want. A * in want matches any text.
func (r *rig) expect(id, want string) {
	r.t.Helper()
	j := r.job(id)
	got := string(j.State) + " on " + cmp.Or(j.Node, "no node") + ": " + j.Reason
	pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\*`, ".*")
	if !regexp.MustCompile(pattern).MatchString(got) {
		r.t.Errorf("job %s:\ngot  %s\nwant %s", id, got, want)
	}
}

// expectNoRepeats checks that no attempt has started twice, on one node or on two.
func (r *rig) expectNoRepeats() {
	r.t.Helper()
	var starts []string
	for _, a := range r.agents {
		for _, key := range a.starts {
			starts = append(starts, key.String())
		}
	}
	slices.Sort(starts)
	if len(slices.Compact(slices.Clone(starts))) != len(starts) {
		r.t.Errorf("an attempt started twice: %v", starts)
	}
}

func (r *rig) expectNode(name string, state clientapi.NodeState, reasonPrefix string) {
	r.t.Helper()
	if n, _ := r.Views.Node(name); n.State != state || !strings.HasPrefix(n.Reason, reasonPrefix) {
		r.t.Errorf("%s is %s: %s", name, n.State, n.Reason)
	}
}

// isKind reports whether err is an error that a client would see as this kind.
func isKind(err error, kind wire.Kind) bool { return err != nil && wire.AsError(err).Kind == kind }
