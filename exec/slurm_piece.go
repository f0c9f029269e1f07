package exec

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/exec/internal/keeper"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
	"hecate/internal/slurm"
)

// piece is one sbatch submission: a job, or part of an array.
type piece struct {
	dir   string
	tasks map[string]*task // by index
	// id is Slurm's job id. It is empty while it is not known whether Slurm has the piece.
	id string
	// misses counts the squeues that did not list the piece while id was empty.
	misses int
	// ownLimit is sbatch's message, if it refused a single job because of a limit on the user's own jobs.
	ownLimit string
	// withdrawn holds the indices that were cancelled while id was empty.
	withdrawn []string
}

func (p *piece) script() string { return filepath.Join(p.dir, "hecate.sh") }

func (p *piece) output(index string) string { return filepath.Join(p.dir, "slurm-"+index+".out") }

// taskID returns Slurm's id for the task with an index, or "" while the piece has no id.
func (p *piece) taskID(index string) string {
	if p.id == "" || index == keeper.PlainIndex {
		return p.id
	}
	return p.id + "_" + index
}

func (p *piece) add(t *task) {
	t.piece = p
	p.tasks[t.index] = t
}

// write creates the piece's directory and batch script, and links the piece and its tasks to each other.
func (p *piece) write(tasks []*task) error {
	words := slices.Concat(tasks[0].spec.Batch.Keeper, []string{p.dir})
	for i, word := range words {
		words[i] = text.Quote(word)
	}
	if err := os.MkdirAll(filepath.Join(p.dir, keeper.Tasks), 0o700); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(p.dir, keeper.Events), 0o700); err != nil {
		return err
	}
	if err := statedir.WriteFile(p.script(), []byte("#!/bin/sh\nexec "+strings.Join(words, " ")+"\n")); err != nil {
		return err
	}
	for _, t := range tasks {
		link := filepath.Join(p.dir, keeper.Tasks, t.index)
		if err := os.Symlink(t.spec.Dir, link); err != nil {
			return err
		}
		if err := os.Symlink(link, filepath.Join(t.spec.Dir, keeper.PieceName)); err != nil {
			return err
		}
	}
	return statedir.Sync(tasks[len(tasks)-1].spec.Dir) // on a journalling file system this covers the earlier links
}

// sbatchOptions returns the options that submit the piece. tasks must be in order of index.
func (p *piece) sbatchOptions(tasks []*task) []string {
	batch := tasks[0].spec.Batch
	// A job that Slurm requeued would be an attempt that started twice.
	options := append(slices.Clone(batch.Options), "--no-requeue", "--export=ALL", "--chdir="+p.dir)
	if tasks[0].index == keeper.PlainIndex {
		return append(options, "--output=slurm-job.out", "--error=slurm-job.out")
	}
	indices := make([]string, len(tasks))
	for i, t := range tasks {
		indices[i] = t.index
	}
	array := "--array=" + strings.Trim(text.Ranges(indices), "[]")
	if batch.Limit > 0 {
		array += "%" + strconv.Itoa(batch.Limit)
	}
	return append(options, "--output=slurm-%a.out", "--error=slurm-%a.out", array)
}

// adopt resumes a task that an earlier executor had submitted, or was about to submit.
func (s *Slurm) adopt(t *task, dir, index string) {
	if s.pieces[dir] == nil {
		s.pieces[dir] = &piece{dir: dir, tasks: map[string]*task{}, id: slurm.Submitted(dir, false).ID}
	}
	t.index = index
	s.pieces[dir].add(t)
	s.pollSoon()
}

// leavePiece removes a task from its piece, if it has one, and deletes a piece that becomes empty.
func (s *Slurm) leavePiece(t *task) {
	p := t.piece
	if p == nil {
		return
	}
	_ = os.Remove(filepath.Join(t.spec.Dir, keeper.PieceName))
	_ = os.Remove(filepath.Join(p.dir, keeper.Tasks, t.index))
	delete(p.tasks, t.index)
	t.piece = nil
	if len(p.tasks) > 0 {
		return
	}
	delete(s.pieces, p.dir)
	if p.id == "" {
		s.abandoned[p.script()] = true
	}
	// Remove fails while the directory has links to tasks that are yet to be adopted.
	if os.Remove(filepath.Join(p.dir, keeper.Tasks)) == nil {
		_ = os.RemoveAll(p.dir)
	}
}

// markSubmitted records the id that Slurm gave a piece, and cancels the tasks that were withdrawn meanwhile.
func (s *Slurm) markSubmitted(p *piece, id string) {
	p.id = id
	for _, index := range p.withdrawn {
		s.toCancel = append(s.toCancel, p.taskID(index))
	}
	for _, t := range p.tasks {
		if !t.begun {
			t.hold(slurm.Explain("None"), time.Time{})
		}
	}
}
