package checkpoint_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hecate/internal/files/checkpoint"
)

// trainer is a job that writes a checkpoint, under a watcher with a fake clock.
type trainer struct {
	t       *testing.T
	start   string
	store   checkpoint.Store
	watcher *checkpoint.Watcher
	now     time.Time
	open    map[string]bool
}

var plan = checkpoint.Plan{Dir: "ckpt", Every: 5 * time.Minute}

func newTrainer(t *testing.T) *trainer {
	tr := &trainer{
		t: t, start: t.TempDir(), store: checkpoint.At(t.TempDir()), now: time.Now().Add(time.Hour), open: map[string]bool{},
	}
	tr.must(tr.store.Restore(tr.start, plan))
	tr.watcher = tr.store.Watch(tr.start, plan, true)
	return tr
}

func (tr *trainer) must(err error) {
	tr.t.Helper()
	if err != nil {
		tr.t.Fatal(err)
	}
}

// do carries out steps: "a=1" writes a file and closes it, "a<1" leaves it open, "a+1" leaves it open for appending,
// "-a" deletes it, and "2s" lets time pass.
func (tr *trainer) do(steps string) {
	tr.t.Helper()
	for step := range strings.FieldsSeq(steps) {
		if pause, err := time.ParseDuration(step); err == nil {
			tr.pass(pause)
		} else if name, deletes := strings.CutPrefix(step, "-"); deletes {
			tr.must(os.RemoveAll(filepath.Join(tr.start, "ckpt", name)))
		} else {
			i := strings.IndexAny(step, "=<+")
			tr.write(step[:i], step[i], step[i+1:])
		}
	}
}

func (tr *trainer) write(name string, how byte, content string) {
	path := filepath.Join(tr.start, "ckpt", name)
	tr.must(os.MkdirAll(filepath.Dir(path), 0o700))
	tr.must(os.WriteFile(path, []byte(content), 0o600))
	tr.must(os.Chtimes(path, time.Time{}, tr.now))
	if tr.open[name] = how == '+'; how == '=' {
		delete(tr.open, name)
	}
}

func (tr *trainer) pass(d time.Duration) {
	const step = 200 * time.Millisecond
	for ; d > 0; d -= step {
		tr.now = tr.now.Add(step)
		tr.watcher.Look(tr.now, func(string) map[string]bool { return tr.open })
		tr.must(tr.watcher.Take(tr.now))
	}
}

// restored lists what the next attempt would start with.
func (tr *trainer) restored() string {
	next, from := tr.t.TempDir(), plan
	from.From = tr.store.Latest().Tree
	tr.store.Keep(from.From)
	tr.must(tr.store.Restore(next, from))
	var files []string
	dir := os.DirFS(filepath.Join(next, "ckpt"))
	tr.must(fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if content, _ := fs.ReadFile(dir, path); err == nil && !entry.IsDir() {
			files = append(files, path+"="+string(content))
		}
		return err
	}))
	return strings.Join(files, " ")
}

func TestOnlyWholeSavesAreTakenWhileAJobRuns(t *testing.T) {
	for _, c := range []struct{ name, steps, want string }{
		{"a save", "a=1 d/b=1 2s", "a=1 d/b=1"},
		{"half of the next", "a=1 b=1 2s a=22 b<2 5m", "a=1 b=1"},
		{"all of the next", "a=1 b=1 2s a=22 b<2 5s b=22 2s", "a=22 b=22"},
		{"written in parts", "a=1 2s a=22 600ms a=333 600ms a=4444 600ms", "a=1"},
		{"saved often", "a=1 200ms a=2 200ms a=3 200ms", "a=3"},
		{"a new file is open", "a=1 2s a=2 new<1 10s", "a=1"},
		{"it stays open", "a=1 2s a=2 new<1 1m", "a=2"},
		{"it grows for long", "a1=1 b1=1 2s a2=2 b2<2 20s b2<22 20s b2<222 20s", "a1=1 b1=1"},
		{"beside a busy new file", "new<1 20s new<12 20s new<123 a=1 2s", "a=1"},
		{"a new directory is half done", "1/a=1 1/b=1 2s -1 2/a=2 2/b<2 5m", "1/a=1 1/b=1"},
		{"the old save goes first", "a=1 2s -a 5m", "a=1"},
		{"the old save goes last", "a=1 2s b=2 2s -a 1m", "b=2"},
		{"beside a log", "log+1 a=1 2s log+12 a=22 2s", "a=22"},
		{"beside a log that was rewritten", "log=1 a=1 2s log<2 1m a=22 2s", "a=22 log=1"},
	} {
		tr := newTrainer(t)
		if tr.do(c.steps); tr.restored() != c.want {
			t.Errorf("%s: got %q, want %q", c.name, tr.restored(), c.want)
		}
	}
}

func TestTheLastCopyDependsOnHowTheJobEnded(t *testing.T) {
	stopped, crashed, failed := checkpoint.Ending{Stopped: true}, checkpoint.Ending{Crashed: true},
		checkpoint.Ending{Failed: true}
	for _, c := range []struct {
		name, steps  string
		end          checkpoint.Ending
		killed, want string
	}{
		{"saved, then failed", "a=22 b=22", failed, "", "a=22 b=22"},
		{"saved, then crashed", "a=22 b=22", crashed, "", "a=22 b=22"},
		{"saved in its grace", "a=22 b<2 200ms b=222", stopped, "", "a=22 b=222"},
		{"killed between two looks", "a=22 b=222", stopped, "b", "a=11 b=11"},
		{"crashed between two looks", "a=22 b=2", crashed, "", "a=11 b=11"},
		{"failed while it wrote", "a=22 b<222 200ms", failed, "", "a=11 b=11"},
		{"killed in a save under new names", "a2=22 b2=2", stopped, "b2", "a=11 b=11"},
		{"killed beside a file that it left open", "new<1 1m a=22", stopped, "new", "a=22 b=11"},
		{"crashed between two new files", "-a -b a2=22 400ms", crashed, "", "a=11 a2=22 b=11"},
		{"killed after deleting", "-a -b", stopped, "", "a=11 b=11"},
		{"failed after deleting", "-a -b", failed, "", "a=11 b=11"},
		{"failed with its log open", "log+1 2s", failed, "", "a=11 b=11 log=1"},
		{"an exception closed its file", "a=22 b<2 200ms b=2 200ms", failed, "", "a=11 b=11"},
		{"tidied up", "-a -b", checkpoint.Ending{}, "", ""},
	} {
		tr := newTrainer(t)
		tr.do("a=11 b=11 2s " + c.steps)
		c.end.Unfinished = func(string) map[string]bool { return map[string]bool{c.killed: false} }
		tr.must(tr.watcher.Finish(tr.now, c.end))
		if tr.restored() != c.want || !tr.store.Latest().Final {
			t.Errorf("%s: got %q, want %q", c.name, tr.restored(), c.want)
		}
	}
}
