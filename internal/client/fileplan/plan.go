// Package fileplan decides where a job runs its command, and which of the submitting machine's files go with it. It
// looks at the disk, but never at the queue.
package fileplan

import (
	"context"
	"fmt"
	"slices"

	"hecate/internal/files/blob"
	"hecate/internal/files/snapshot"
	"hecate/internal/host/statedir"
	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
	"hecate/route"
)

// Job is what a plan needs to know about a submission.
type Job struct {
	// Options are the Flags, resolved against the table.
	Options route.Options
	Flags   []route.Setting
	Argv    []string
	// Dir is the submit directory as the user reached it, and RealDir is that with symlinks resolved.
	Dir, RealDir string
	// Chdir is the directory that a script asks to start in, or empty.
	Chdir string
	// Grid is nil unless the job is a sweep.
	Grid *array.Grid
	// Child is set if another job submits this one.
	Child, IsArray, IsBatchScript bool
	// Inherited holds absolute patterns for the results that the job receives from the jobs it depends on.
	Inherited []string
	// DataNames lists the table's datasets.
	DataNames []string
}

// Plan lists a job's files without reading them. Set the exported fields, and then call Make.
type Plan struct {
	Job
	// Files is the part of the submission that the plan fills in.
	Files  *jobspec.Files
	Home   statedir.Dir
	Outbox snapshot.Outbox
	// Notify is given warnings and hints for the user.
	Notify func(notice string)

	tree snapshot.Tree
	// committed lists the files of the commit that --git sends.
	committed []string
	// dataFiles holds the files of each of Files.Data.
	dataFiles [][]blob.Entry
}

// Empty reports whether Store has nothing to add.
func (p *Plan) Empty() bool { return len(p.tree.Files) == 0 && len(p.Files.Data) == 0 }

// Holds reports whether a path relative to the tree's root, or anything below it, is sent with the job.
func (p *Plan) Holds(path string) bool { return p.tree.Holds(path) }

// Sends reports whether the job finds a file of this size under a name that is relative to where it starts.
func (p *Plan) Sends(name string, size int) bool {
	path, _ := p.treePath(name)
	return p.tree.Holds(path) && p.tree.Files[path].Size == int64(size)
}

// Store adds the datasets' manifests and the tree to batch, and records their hashes in Files.
func (p *Plan) Store(ctx context.Context, batch *blob.Batch) (err error) {
	if err := p.storeData(batch); err != nil {
		return err
	}
	if len(p.tree.Files) > 0 {
		p.Files.Tree, err = p.Outbox.Capture(ctx, batch, &p.tree)
	}
	return err
}

func (p *Plan) hasFlag(key route.Key) bool {
	return slices.ContainsFunc(p.Flags, func(s route.Setting) bool { return s.Key == key })
}

func (p *Plan) noticef(format string, args ...any) { p.Notify(fmt.Sprintf(format, args...)) }
