package client

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"

	"hecate/internal/client/fileplan"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

// readScript loads the command's first word as a script, if it is one, and applies the script's directives.
func (p *Prepared) readScript(d Draft) error {
	script, err := scriptOf(d, p.Env)
	if script == nil || err != nil {
		return err
	}
	name := d.Argv[0]
	for _, notice := range script.Notices {
		p.noticef("%s: %s", name, notice)
	}
	p.script = script
	p.Flags = mergeSettings(script.Settings, d.Flags)
	p.Impossible = script.Impossible
	p.Script = &jobspec.Script{Interpreter: script.Interpreter, User: username(), Host: statedir.Hostname(), Piped: d.Piped}
	if extension := filepath.Ext(name); script.Batch || extension == ".sbatch" || extension == ".slurm" {
		if !script.Batch { // it has no directives, so sbatch's default of --export=ALL applies
			script.Slurm.Inherit = true
		}
		p.Script.Slurm = &script.Slurm
	}
	if !d.Piped {
		fileplan.AddSource(&p.Files, name)
	}
	return nil
}

// scriptOf returns a draft's script, or nil if it has none.
func scriptOf(d Draft, env environ.Env) (*sbatch.Script, error) {
	if d.Script != nil {
		return d.Script, nil
	}
	data, ok := scriptContent(d)
	if !ok {
		return nil, refuseScriptFlags(d.Directives)
	}
	if len(data) > sbatch.MaxSize {
		return nil, fmt.Errorf("%s is over the limit of 4 MB for a script", d.Argv[0])
	}
	script, err := sbatch.Parse(data, env, d.Directives)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.Argv[0], err)
	}
	return script, nil
}

// awaitNamesakes carries out --dependency=singleton: the job comes after all those of its name that have not ended.
func (p *Prepared) awaitNamesakes(ctx context.Context) error {
	if p.script == nil || !p.script.Singleton {
		return nil
	}
	if p.client.Queue.Parent != nil {
		p.notify("inside a job, singleton waits only for that job and for those that it has submitted")
	}
	request := jobspec.Request{Argv: p.Argv, Options: p.options, Payload: p.Payload}
	return Each(ctx, p.client, clientapi.Records, clientapi.RecordQuery{Names: []string{request.Name()}},
		func(records []clientapi.Record) error {
			for _, r := range records {
				if after := (route.Setting{Key: "after_any", Value: r.Ref.Job.String()}); !slices.Contains(p.Flags, after) {
					p.Flags = append(slices.Clip(p.Flags), after)
				}
			}
			return nil
		})
}

// staleScript returns a warning if the file that a job's script came from has another text now, or "".
func staleScript(r clientapi.Request) string {
	path := r.ScriptPath
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.Dir, path)
	}
	data, isScript := scriptContent(Draft{Argv: []string{path}, MayBeScript: r.ScriptPath != ""})
	if now, err := text.Decode(data); !isScript || err != nil || sha256.Sum256(now) == r.ScriptHash {
		return ""
	}
	return r.ScriptPath + " has changed, and the job runs the text that it was submitted with; " +
		"submit it again to run the new one"
}

// scriptContent returns the content of the file that the command's first word names, and whether that is a script.
// It reads at most one byte more than sbatch.MaxSize.
func scriptContent(d Draft) ([]byte, bool) {
	if !d.MayBeScript || len(d.Argv) == 0 {
		return nil, false
	}
	if info, err := os.Stat(d.Argv[0]); err != nil || !info.Mode().IsRegular() {
		return nil, false
	}
	file, err := os.Open(d.Argv[0])
	if err != nil {
		return nil, false
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, sbatch.MaxSize+1))
	return data, err == nil && sbatch.Is(data) && !bytes.HasPrefix(data, []byte("\x7fELF"))
}

// refuseScriptFlags rejects the sbatch options that mean nothing for a plain command.
func refuseScriptFlags(directives []sbatch.Directive) error {
	for _, d := range directives {
		if !isExport(d) {
			return fmt.Errorf("--%s is for a batch script", d.Name)
		}
	}
	return nil
}

// mergeSettings combines a script's settings with the flags. A flag replaces the script's settings of the same key,
// even for options that normally accumulate. Only variables are kept from both.
func mergeSettings(fromScript, flags []route.Setting) []route.Setting {
	kept := slices.DeleteFunc(slices.Clone(fromScript), func(s route.Setting) bool {
		return s.Key != "env" && hasSetting(flags, s.Key)
	})
	return append(kept, flags...)
}

func hasSetting(settings []route.Setting, key route.Key) bool {
	return slices.ContainsFunc(settings, func(s route.Setting) bool { return s.Key == key })
}

// username returns the current user's name, or "" if it is unknown.
func username() string {
	me, err := user.Current()
	if err != nil {
		return ""
	}
	return me.Username
}

// isBatchScript reports whether the job is a script for Slurm, as opposed to a plain script or a command.
func (p *Prepared) isBatchScript() bool { return p.Script != nil && p.Script.Slurm != nil }

// inheritTraits gives a batch script the submitter's umask, as sbatch does. Resource limits are passed on only to a
// job in a shared directory: a laptop's limits mean nothing on another kind of machine.
func (p *Prepared) inheritTraits() {
	if !p.isBatchScript() {
		return
	}
	own := environ.OwnTraits()
	limits := maps.Clone(own.Limits)
	maps.DeleteFunc(limits, func(name string, _ environ.Limit) bool {
		return !p.Files.Site.Shared || !p.script.Propagates(name)
	})
	p.Script.Traits = &environ.Traits{Umask: own.Umask, Limits: limits}
}

// runScriptFromTree turns a plain script that is part of the job's tree into an ordinary command. The script then
// runs from its place in the tree, and can find the files beside it.
func (p *Prepared) runScriptFromTree() {
	if p.Script == nil || p.isBatchScript() || filepath.IsAbs(p.Argv[0]) {
		return
	}
	// The sizes differ if the script's text was converted, for example from CRLF line ends.
	if p.plan.Sends(p.Argv[0], len(p.script.Text)) {
		p.Argv = slices.Concat(p.script.Interpreter, p.Argv)
		p.Script = nil
	}
}
