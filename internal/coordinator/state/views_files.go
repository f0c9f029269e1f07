package state

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
)

// files lists what each attempt of the job, or of one task, left on each node, oldest first.
func (e *entry) files(task job.Task) (all []clientapi.Files) {
	for _, p := range e.Places {
		if (p.Count > 0 || p.Unfetched > 0 || p.DeliveryError != "") && (task == job.Whole || task == p.Task()) {
			all = append(all, clientapi.Files{
				Attempt: p.Attempt, Node: p.Node, Task: p.OfTask, Inventory: p.Inventory,
				Waiting: e.undelivered(p) || p.Hold.Unclaimed, Cleaned: p.Cleaned && !p.Hold.Unclaimed,
			})
		}
	}
	slices.SortStableFunc(all, func(a, b clientapi.Files) int { return a.Attempt - b.Attempt })
	return all
}

// notes says what became of a job's files. to is the recipient of its results.
func (e *entry) notes(to *clientapi.Recipient) []string {
	notes := slices.Clip(e.Notes)
	if to != nil {
		notes = append(notes, fmt.Sprintf(
			"its results wait for %s, whose next wait, get or run delivers them; `hecate get %s` copies them anywhere",
			to.Name, e.ID))
	} else if e.awaitsClient() {
		notes = append(notes, fmt.Sprintf(
			"its results wait in the queue, since the job that submitted it has ended; `hecate get %s` delivers them", e.ID))
	}
	var latest, earlier unfetched
	for _, p := range e.Places {
		if p.Hold.Error != "" {
			notes = append(notes,
				fmt.Sprintf("its results wait in the queue: %s; `hecate get %s` delivers them", p.Hold.Error, e.ID))
		}
		switch {
		case p.Cleaned:
		case e.undelivered(p):
			notes = append(notes,
				fmt.Sprintf("its results wait on %s: %s; `hecate get %s` delivers them", p.Node, p.DeliveryError, e.ID))
		case e.isCurrent(p):
			latest.add(p)
		case p.Unfetched > 0:
			earlier = unfetched{attempt: p.Attempt}
			earlier.add(p)
		}
	}
	if latest.count > 0 {
		notes = append(notes, latest.note("it", "hecate get "+e.ID.String()))
	}
	if earlier.count > 0 && e.State.Ended() && e.State != job.Done {
		command := fmt.Sprintf("hecate get --attempt %d %s", earlier.attempt, e.ID)
		notes = append(notes, earlier.note("attempt "+strconv.Itoa(earlier.attempt), command))
	}
	return notes
}

// unfetched sums up files that nobody has fetched.
type unfetched struct {
	attempt, count int
	example        string
	nodes          []string
}

func (u *unfetched) add(p job.Place) {
	if p.Unfetched <= 0 {
		return
	}
	u.count += p.Unfetched
	u.example = cmp.Or(u.example, p.Example)
	if !slices.Contains(u.nodes, p.Node) {
		u.nodes = append(u.nodes, p.Node)
	}
}

func (u *unfetched) note(who, command string) string {
	files, them := u.example, "it"
	if u.count > 1 {
		files, them = fmt.Sprintf("%s and %d more", u.example, u.count-1), "them"
	}
	return fmt.Sprintf("%s left %s on %s, kept for 30 days; `%s` fetches %s",
		who, files, text.List(u.nodes, 3), command, them)
}
