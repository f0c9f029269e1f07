package state

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"hecate/internal/gang"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/route"
)

// crew holds the parts of one attempt that are still on their nodes, by rank. The first of them stands for all in
// entry.attempts.
type crew struct{ parts []*attempt }

// meeting follows a gang's part from its staging to its start.
type meeting struct {
	crew     *crew
	endpoint *gang.Endpoint
	// introduced is set once it has been told of the others, and met once it has reached them.
	introduced, met bool
}

// parts returns all the parts of an attempt, which for most is only itself. a may be nil.
func (a *attempt) parts() []*attempt {
	switch {
	case a == nil:
		return nil
	case a.crew == nil:
		return []*attempt{a}
	}
	return slices.Clone(a.crew.parts)
}

// enlist makes an attempt its unit's current one, or a part of that.
func (e *entry) enlist(a *attempt) {
	if e.attempts == nil {
		e.attempts = map[job.Task]*attempt{}
	}
	if a.Gang > 0 {
		a.crew = &crew{}
		if first := e.attempts[a.Task]; first != nil {
			a.crew = first.crew
		}
		a.crew.parts = append(a.crew.parts, a)
		slices.SortFunc(a.crew.parts, func(a, b *attempt) int { return a.Rank - b.Rank })
		a = a.crew.parts[0]
	}
	e.attempts[a.Task] = a
}

// discharge is the inverse of enlist.
func (e *entry) discharge(a *attempt) {
	delete(e.attempts, a.Task)
	if a.crew != nil {
		a.crew.parts = slices.DeleteFunc(a.crew.parts, func(part *attempt) bool { return part == a })
		if len(a.crew.parts) > 0 {
			e.attempts[a.Task] = a.crew.parts[0]
		}
	}
}

// silentPart returns a part whose node is down, or nil.
func (a *attempt) silentPart() *attempt {
	for _, part := range a.parts() {
		if part.node.link() == route.Down {
			return part
		}
	}
	return nil
}

func (a *attempt) anyConnected() bool {
	return slices.ContainsFunc(a.parts(), func(part *attempt) bool { return part.node.connected })
}

// gangReason says why a gang that has its nodes has not begun.
func (a *attempt) gangReason() string {
	late := slices.DeleteFunc(a.parts(), func(part *attempt) bool { return part.endpoint != nil && !part.revoking })
	if len(late) == 0 {
		return "checking that its nodes reach each other"
	}
	return fmt.Sprintf("%d of %d nodes are ready; %s", len(a.parts())-len(late), a.Gang, late[0].waitReason())
}

// led reports whether only the first part of a gang runs the request's command.
func led(r *jobspec.Request) bool { return r.Options.MPI || batchScript(r) != nil }

// editPart changes the record of one part.
func (u unit) editPart(rank int, edit func(*job.Part)) {
	u.run.Parts = slices.Clone(u.run.Parts)
	edit(&u.run.Parts[rank])
}

func totalSlots(parts []job.Part) (slots int) {
	for _, part := range parts {
		slots += part.Slots
	}
	return slots
}

// decidingPart returns the rank of the part that has decided an attempt, or -1.
func decidingPart(parts []job.Part) int {
	return slices.IndexFunc(parts, func(part job.Part) bool { return part.Decided })
}

// checkGang refuses the options that have no meaning on several nodes.
func checkGang(r *jobspec.Request) error {
	program, _, _ := strings.Cut(strings.TrimSpace(r.Command()), " ")
	isMPIRun := r.Script == nil && slices.Contains([]string{"mpirun", "mpiexec"}, path.Base(program))
	switch o := r.Options; {
	case isMPIRun && o.MPI:
		return fmt.Errorf("--mpi calls mpirun itself; leave %s and its options out of the command", program)
	case isMPIRun && o.Nodes > 1:
		return fmt.Errorf("that would start %s once on each node; give --mpi, and only your program as the command", program)
	case o.MPI && batchScript(r) != nil:
		return errors.New("a batch script calls mpirun itself, so it takes no --mpi")
	case o.Nodes <= 1:
		return nil
	case r.Shell || r.Fed || o.Executor == route.Tmux || o.Idle > 0:
		return errors.New("a job on several nodes cannot be a shell, run in tmux, or have --stdin or --idle")
	}
	return nil
}
