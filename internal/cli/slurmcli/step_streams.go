package slurmcli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"hecate/internal/protocol/wire"
)

// streams holds the stdin, stdout and stderr of each task of a step.
type streams struct {
	of [][3]*os.File
	// byName holds the files that have been opened, which tasks may share.
	byName map[string]*os.File
	// childEnds are the tasks' ends of pipes.
	childEnds []*os.File
	copying   sync.WaitGroup
	writing   sync.Mutex
}

func (s *step) openStreams() (*streams, error) {
	st := &streams{of: make([][3]*os.File, len(s.tasks)), byName: map[string]*os.File{}}
	if dir := s.flags.last("chdir"); dir != "" && unix.Access(dir, unix.X_OK) != nil {
		return st, s.errorf("couldn't chdir to `%s'", dir)
	}
	mode := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !strings.HasPrefix(cmp.Or(s.flags.last("open-mode"), s.env.Get("SLURM_OPEN_MODE")), "a") {
		mode |= os.O_TRUNC
	}
	patterns := []string{s.flags.last("input"), s.flags.last("output"), cmp.Or(s.flags.last("error"), s.flags.last("output"))}
	var broadcast []*os.File
	for rank := range st.of {
		for i, own := range []*os.File{os.Stdin, os.Stdout, os.Stderr} {
			file, err := st.open(s.nameFor(patterns[i], rank), own, map[bool]int{false: mode}[i == 0])
			if err == nil && i == 0 && file == own && len(s.tasks) > 1 && hasInput() && cmp.Or(patterns[0], "all") == "all" {
				var feed *os.File
				file, feed, err = os.Pipe()
				st.childEnds, broadcast = append(st.childEnds, file), append(broadcast, feed)
			} else if err == nil && i > 0 && s.flags.has("label") {
				file, err = st.labelled(file, fmt.Sprintf("%*d: ", len(strconv.Itoa(len(s.tasks)-1)), rank))
			}
			if err != nil {
				return st, s.errorf("Could not open %s file: %v", []string{"stdin", "stdout", "stderr"}[i], err)
			}
			st.of[rank][i] = file
		}
	}
	if len(broadcast) > 0 {
		go copyToAll(broadcast)
	}
	return st, nil
}

// nameFor returns the file that a pattern gives a task, or "" for srun's own stream.
func (s *step) nameFor(pattern string, rank int) string {
	only, err := strconv.Atoi(pattern)
	switch {
	case pattern == "" || pattern == "all" || err == nil && only == rank:
		return ""
	case pattern == "none" || err == nil:
		return os.DevNull
	}
	run := s.run
	run.Rank, run.NodeRank, run.Node = rank, s.tasks[rank].node, s.hostOf(rank)
	return within(s.flags.last("chdir"), run.Expand(pattern))
}

// open returns the file of a name, or own if that is empty. Each reader gets its own file.
func (st *streams) open(name string, own *os.File, mode int) (file *os.File, err error) {
	switch {
	case name == "":
		return own, nil
	case mode == os.O_RDONLY:
		file, err = os.Open(name)
		st.childEnds = append(st.childEnds, file)
	case st.byName[name] != nil:
		file = st.byName[name]
	default:
		file, err = os.OpenFile(name, mode, 0o666)
		st.byName[name] = file
	}
	return file, err
}

// labelled returns a pipe whose lines go to a file, each after a label.
func (st *streams) labelled(to *os.File, label string) (*os.File, error) {
	from, child, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	st.childEnds = append(st.childEnds, child)
	st.copying.Go(func() {
		defer from.Close()
		for lines := bufio.NewReaderSize(from, 64<<10); ; {
			line, err := lines.ReadSlice('\n')
			if len(line) > 0 {
				st.writing.Lock()
				_, _ = to.WriteString(label + strings.TrimSuffix(string(line), "\n") + "\n")
				st.writing.Unlock()
			}
			if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return
			}
		}
	})
	return child, nil
}

// copyToAll gives every task all of stdin, and goes on without those that stop reading.
func copyToAll(pipes []*os.File) {
	_, _ = io.Copy(wire.Writer(func(data []byte) error {
		for _, pipe := range pipes {
			_, _ = pipe.Write(data)
		}
		return nil
	}), os.Stdin)
	for _, pipe := range pipes {
		_ = pipe.Close()
	}
}

// started closes what only the tasks need.
func (st *streams) started() {
	for _, file := range st.childEnds {
		_ = file.Close()
	}
}

// close waits for the last of the output.
func (st *streams) close() {
	st.started()
	st.copying.Wait()
	for _, file := range st.byName {
		_ = file.Close()
	}
}
