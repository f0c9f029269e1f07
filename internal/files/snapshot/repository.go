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

// AddRepository adds a .git directory to the tree, so that the job can run git on its snapshot. The repository holds
// every commit and tag that leads to HEAD, but only the files of HEAD. AddRepository returns the paths of those files.
func (o Outbox) AddRepository(ctx context.Context, t *Tree) (committed []string, err error) {
	r := repositoryBuilder{ctx: ctx, source: t.Root, commit: t.Git.Commit}
	r.refs = r.git("for-each-ref", "--format=%(objectname) %(refname)", "--merged", r.commit, "refs/tags")
	branch := strings.TrimSpace(r.git("rev-parse", "--symbolic-full-name", "HEAD"))
	committed = splitAtNUL(r.git("ls-tree", "-r", "-z", "--name-only", r.commit))
	shallow, _ := os.ReadFile(r.gitPath("shallow")) // only a shallow clone has one

	cacheKey := statedir.Digest(fmt.Sprint(t.Root, r.commit, r.refs, branch, string(shallow)))
	dir := filepath.Join(o.dir, repositoriesDir, cacheKey)
	if r.err == nil {
		// Renew a cached copy, so that a sweep keeps it. If there is none, build it.
		if err := os.Chtimes(dir, time.Time{}, time.Now()); err != nil {
			r.build(dir, branch, shallow)
		}
	}
	if r.err == nil {
		r.err = t.walk(".git", dir)
	}
	if r.err != nil {
		return nil, fmt.Errorf("--git: %w", r.err)
	}
	return committed, nil
}

// repositoryBuilder makes a small copy of a git repository. After the first error, its methods do nothing.
type repositoryBuilder struct {
	ctx            context.Context
	source, commit string
	// refs has a line for each tag, as in packed-refs.
	refs string
	err  error
}

// git runs a git command in the source repository.
func (r *repositoryBuilder) git(args ...string) (out string) {
	if r.err == nil {
		out, r.err = git(r.ctx, r.source, args...)
	}
	return out
}

// gitPath returns the absolute path of a file in the source's git directory.
func (r *repositoryBuilder) gitPath(name string) string {
	path := strings.TrimSpace(r.git("rev-parse", "--git-path", name))
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.source, path)
	}
	return path
}

func (r *repositoryBuilder) write(path, data string) {
	if r.err == nil {
		r.err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if r.err == nil {
		r.err = os.WriteFile(path, []byte(data), 0o600)
	}
}

// build creates the copy under a temporary name, and then renames it to dir.
func (r *repositoryBuilder) build(dir, branch string, shallow []byte) {
	draft := dir + "-" + statedir.NewID()
	defer retention.Remove(draft)
	at := func(name string) string { return filepath.Join(draft, name) }

	r.write(at("refs/heads/.keep"), "")
	head := r.commit + "\n"
	if strings.HasPrefix(branch, "refs/heads/") {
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

	objects := r.git("rev-list", r.commit) + r.git("rev-list", "--objects", r.commit+"^{tree}")
	for line := range strings.Lines(r.refs) {
		object, _, _ := strings.Cut(line, " ")
		objects += object + "\n"
	}
	r.pack(objects, draft)
	r.git("--git-dir="+draft, "-c", "core.splitIndex=false", "read-tree", "--index-output="+at("index"), r.commit)
	if r.err != nil {
		return
	}
	// The rename also fails if another submission has just built the same copy.
	if err := os.Rename(draft, dir); err != nil && !blob.Lstat(dir).Found() {
		r.err = fmt.Errorf("cannot make %s", dir)
	}
}

// config returns the copy's git config. It uses the source's hash algorithm and length of abbreviated hashes.
func (r *repositoryBuilder) config() string {
	abbrev := len(strings.TrimSpace(r.git("rev-parse", "--short", r.commit)))
	config := fmt.Sprintf("[core]\nbare = false\nabbrev = %d\n", abbrev)
	if len(r.commit) == 2*sha256.Size {
		config += "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	return config + "[gc]\nauto = 0\n[maintenance]\nauto = false\n" // both would need the files of old commits
}

// pack copies objects into a repository. It uses a pipe because git would otherwise write the pack inside the source
// first, and then fail to move it to another file system.
func (r *repositoryBuilder) pack(objects, into string) {
	if r.err != nil {
		return
	}
	const script = `git pack-objects --quiet --stdout --threads=1 | git --git-dir="$1" index-pack --stdin >/dev/null`
	cmd := exec.CommandContext(r.ctx, "sh", "-c", script, "sh", into)
	cmd.Dir = r.source
	cmd.Stdin = strings.NewReader(objects)
	if out, err := cmd.CombinedOutput(); err != nil {
		r.err = errors.New(cmp.Or(text.LastLine(string(out)), err.Error()))
	}
}
