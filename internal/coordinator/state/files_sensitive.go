package state

import (
	"fmt"
	"slices"

	"hecate/internal/files/blob"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/route"
)

// Vetting asks whether any file of a job matches the table's sensitive paths.
type Vetting struct {
	Job   job.ID
	Files jobspec.Files
	Table *route.Table
}

// sensitive reports whether a request's files or directories make it sensitive, or those of its parents' results do.
func (f *Files) sensitive(r *jobspec.Request) bool {
	fromSensitiveParent := hasTree(r) && slices.ContainsFunc(f.parentsWithResults(r), func(parent *entry) bool {
		return parent.Request.Options.Sensitive
	})
	paths := append([]string{r.Dir, r.RealDir, r.Files.Site.Path}, r.Files.Sources...)
	return r.Files.Sensitive || fromSensitiveParent || slices.ContainsFunc(paths, r.Files.AsSubmitterReads(f.table).Protects)
}

// awaitsVetting reports whether a job's files have yet to be checked against the sensitive paths, and starts that.
func (f *Files) awaitsVetting(e *entry) bool {
	r, paths := e.Request, f.table.SensitivePaths
	if r.Options.Sensitive || r.Files.Sent().Tree == (blob.Blob{}) || len(paths) == 0 ||
		r.Files.CheckedPathsDigest == jobspec.PathsDigest(paths) {
		return false
	}
	if e.listed && !e.vetting {
		e.vetting = true
		f.effects.chores.Vet = append(f.effects.chores.Vet, Vetting{e.ID, r.Files, f.table})
	}
	return true
}

// Vetted answers a Vetting.
func (f *Files) Vetted(v Vetting, sensitive bool) {
	e := f.jobs.get(v.Job)
	if e == nil {
		return
	}
	request := *e.Request
	request.Options.Sensitive = request.Options.Sensitive || sensitive
	if request.Files.Sent() == v.Files.Sent() {
		request.Files.CheckedPathsDigest = jobspec.PathsDigest(v.Table.SensitivePaths)
	}
	e.vetting = false
	f.jobs.setRequest(e, &request)
	f.queue.reresolve(e)
}

// whyNoSensitive says why the queue may not hold a request if that is sensitive, or returns "". A user's own machine
// is trusted by default, and a server is not.
func (s *shared) whyNoSensitive(r *jobspec.Request) string {
	marked := sectionOf(s.table, s.localName).Sensitive
	if !r.Files.Client.OverSSH || marked != nil && *marked {
		return ""
	}
	return fmt.Sprintf("it is sensitive, and %s, which would keep its files and output, is not marked for that; "+
		"set sensitive = true in [node.%[1]s] with `hecate edit`", s.localName) +
		onlyIf(len(r.Ancestors) == 0, ", or use this machine's own queue with HECATE_QUEUE=local")
}
