// Package jobspec defines what a job asks for: its command, options, script and files.
package jobspec

import (
	"path/filepath"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/render/text"
	"hecate/route"
)

// Request is a job as it was submitted.
type Request struct {
	Type string `cbor:"Type"`
	// Argv is an argument vector or, if it has one word, a command line for sh.
	Argv []string `cbor:"Argv"`
	// Dir is where the job was submitted, and RealDir is the same path with symlinks resolved.
	Dir     string          `cbor:"Dir"`
	RealDir string          `cbor:"RealDir"`
	Flags   []route.Setting `cbor:"Flags,omitempty"`
	// Options are the job type's options from the latest routing table, with Flags applied on top.
	Options route.Options `cbor:"Options"`
	// Inherited holds the submitter's variables that the job asks for by name.
	Inherited environ.Env `cbor:"Inherited,omitempty"`
	Payload
}

// MaySubmit reports whether the job may submit jobs, on a node where it can reach its queue.
func (r *Request) MaySubmit() bool {
	if r.Options.MaySubmit != "" {
		return r.Options.MaySubmit == route.On
	}
	return r.Script != nil && r.Script.Slurm != nil && r.Files.Site.Shared
}

// Command returns the command as it could be typed.
func (r *Request) Command() string {
	if len(r.Argv) == 1 && r.Script == nil {
		return r.Argv[0]
	}
	words := make([]string, len(r.Argv))
	for i, word := range r.Argv {
		words[i] = text.Quote(word)
	}
	return strings.Join(words, " ")
}

// Name returns the name that was given, or else the start of the command.
func (r *Request) Name() string {
	if r.Options.Name != "" {
		return r.Options.Name
	}
	if r.Script != nil && r.Script.Slurm != nil {
		return filepath.Base(r.Argv[0])
	}
	return text.Clip(r.Command(), 80)
}

// Override holds one task's replacements for the fields of the same names in its array's Request.
type Override struct {
	Type      string          `cbor:"Type"`
	Flags     []route.Setting `cbor:"Flags,omitempty"`
	Options   route.Options   `cbor:"Options"`
	Inherited environ.Env     `cbor:"Inherited,omitempty"`
}

// Override returns the parts of r that a retry can change.
func (r *Request) Override() *Override {
	return &Override{Type: r.Type, Flags: r.Flags, Options: r.Options, Inherited: r.Inherited}
}

// With returns the request of a task, with its override applied. o may be nil. An override cannot make the task of
// a sensitive array non-sensitive.
func (r *Request) With(o *Override) *Request {
	if o == nil {
		return r
	}
	own := *r
	own.Type, own.Flags, own.Options, own.Inherited = o.Type, o.Flags, o.Options, o.Inherited
	own.Options.Sensitive = o.Options.Sensitive || r.Options.Sensitive
	own.Options.Out, own.Options.Keep = r.Options.Out, r.Options.Keep // these are for the array as a whole
	return &own
}

// TasksApart reports whether each task of an array runs in a directory of its own. A task that may start again on
// another node, or that has a checkpoint, must not see what its siblings wrote.
func (r *Request) TasksApart() bool {
	return len(r.Tasks) > 0 && r.Files.Site.Path == "" && (r.TaskDirs || r.Options.Failover > 0 || r.Files.Checkpoint != "")
}

// ForTask returns the request without its grid, and with a task's values in the patterns of its results.
func (r *Request) ForTask(task job.Task) *Request {
	if r.Grid == nil {
		return r
	}
	own, params := *r, r.Grid.Params(int64(task))
	for i := range params {
		params[i].Value = EscapeGlob(params[i].Value)
	}
	own.Grid, own.Options.Out = nil, nil
	for _, pattern := range r.Options.Out {
		own.Options.Out = append(own.Options.Out, params.ApplyToWord(pattern))
	}
	return &own
}

// TaskDir returns where a task's results go, relative to the start directory, or "" if they go where they were written.
func (r *Request) TaskDir(ref job.Ref) string {
	if !r.TaskDirs || ref.Task == job.Whole {
		return ""
	}
	return "hecate-" + ref.Job.String() + "/" + r.Grid.Label(int64(ref.Task))
}
