package snapshot

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
)

// AddRepository adds a .git to the tree, with which a job can ask git about its snapshot. It holds
// every commit and tag that leads to HEAD, and the files of HEAD alone. It returns the paths of those files.
func (o Outbox) AddRepository(ctx context.Context, t *Tree) (committed []string, err error) {
	r := repository{ctx: ctx, source: t.Root, commit: t.Git.Commit}
	r.refs = r.ask("for-each-ref", "--format=%(objectname) %(refname)", "--merged", r.commit, "refs/tags")
	branch := strings.TrimSpace(r.ask("rev-parse", "--symbolic-full-name", "HEAD"))
	committed = splitAtNUL(r.ask("ls-tree", "-r", "-z", "--name-only", r.commit))
	shallow, _ := os.ReadFile(r.gitPath("shallow")) // only a shallow clone has one

	dir := filepath.Join(o.dir, repositoriesDir, statedir.Digest(fmt.Sprint(t.Root, r.commit, r.refs, branch, string(shallow))))
	if r.err == nil && os.Chtimes(dir, time.Time{}, time.Now()) != nil {
		r.build(dir, branch, shallow)
	}
	if r.err == nil {
		r.err = t.walk(".git", dir)
	}
	if r.err != nil {
		return nil, fmt.Errorf("--git: %w", r.err)
	}
	return committed, nil
}

// repositoriesDir, in the outbox, keeps each .git that has been made, for the next job of that commit.
const repositoriesDir = "git"

// repository makes a small copy of a git repository. After an error its methods do nothing.
type repository struct {
	ctx            context.Context
	source, commit string
	// refs has a line for each tag, as in packed-refs.
	refs string
	err  error
}

func (r *repository) ask(args ...string) (out string) {
	if r.err == nil {
		out, r.err = git(r.ctx, r.source, args...)
	}
	return out
}

func (r *repository) gitPath(name string) string {
	path := strings.TrimSpace(r.ask("rev-parse", "--git-path", name))
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.source, path)
	}
	return path
}

func (r *repository) write(path, data string) {
	if r.err == nil {
		r.err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if r.err == nil {
		r.err = os.WriteFile(path, []byte(data), 0o600)
	}
}

func (r *repository) build(dir, branch string, shallow []byte) {
	draft := dir + "-" + statedir.NewID()
	defer retention.Remove(draft)
	at := func(name string) string { return filepath.Join(draft, name) }

	head := r.commit + "\n"
	if r.write(at(filepath.Join("refs", "heads", ".keep")), ""); strings.HasPrefix(branch, "refs/heads/") {
		r.write(at(branch), head)
		head = "ref: " + branch + "\n"
	}
	r.write(at("HEAD"), head)
	r.write(at("packed-refs"), r.refs)
	r.write(at("config"), r.config())
	r.write(at("objects/pack/.keep"), "")
	if len(shallow) > 0 {
		r.write(at("shallow"), string(shallow))
	}

	objects := r.ask("rev-list", r.commit) + r.ask("rev-list", "--objects", r.commit+"^{tree}")
	for line := range strings.Lines(r.refs) {
		object, _, _ := strings.Cut(line, " ")
		objects += object + "\n"
	}
	r.pack(objects, draft)
	r.ask("--git-dir="+draft, "-c", "core.splitIndex=false", "read-tree", "--index-output="+at("index"), r.commit)
	if r.err == nil && os.Rename(draft, dir) != nil && !blob.Sight(dir).Found() { // another submit may have made it too
		r.err = fmt.Errorf("cannot make %s", dir)
	}
}

// config has the source's hash, and the length to which it shortens one.
func (r *repository) config() string {
	abbrev := len(strings.TrimSpace(r.ask("rev-parse", "--short", r.commit)))
	config := fmt.Sprintf("[core]\nbare = false\nabbrev = %d\n", abbrev)
	if len(r.commit) == 2*sha256.Size {
		config += "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	return config + "[gc]\nauto = 0\n[maintenance]\nauto = false\n" // these need the files of old commits
}

// pack copies objects into a repository. It goes through a pipe, since git would first write the
// pack inside the source, and could not move it to another disk.
func (r *repository) pack(objects, into string) {
	if r.err != nil {
		return
	}
	const script = `git pack-objects --quiet --stdout --threads=1 | git --git-dir="$1" index-pack --stdin >/dev/null`
	cmd := exec.CommandContext(r.ctx, "sh", "-c", script, "sh", into)
	cmd.Dir, cmd.Stdin = r.source, strings.NewReader(objects)
	if out, err := cmd.CombinedOutput(); err != nil {
		r.err = errors.New(cmp.Or(text.LastLine(string(out)), err.Error()))
	}
}
