package cli

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
)

// statusLine is the last line of a terminal, kept below whatever else is written.
// Without a terminal it becomes a notice now and then.
type statusLine struct {
	mu       sync.Mutex
	words    string
	shown    bool
	midLine  bool // a job's output has not ended its line
	loggedAt time.Time
}

// status belongs to this process's stderr.
var status statusLine

func (s *statusLine) set(words string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case isTerminal(os.Stderr):
		s.erase()
		s.words = text.Clean(words)
		s.draw()
	case words == "":
	case s.loggedAt.IsZero():
		s.loggedAt = time.Now().Add(-8 * time.Second) // the first comes after two seconds
	case time.Since(s.loggedAt) > 10*time.Second:
		s.loggedAt = time.Now()
		fmt.Fprintln(os.Stderr, "hecate:", text.Clean(words))
	}
}

// around runs write, which writes data, with the line out of the way.
func (s *statusLine) around(write func() error, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	defer s.draw()
	if len(data) > 0 {
		s.midLine = data[len(data)-1] != '\n' && isTerminal(os.Stdout)
	}
	return write()
}

func (s *statusLine) erase() {
	if s.shown {
		fmt.Fprint(os.Stderr, "\r"+ansi.EraseEntireLine)
	}
	s.shown = false
}

func (s *statusLine) draw() {
	if s.words == "" || s.midLine {
		return
	}
	width, _, _ := term.GetSize(int(os.Stderr.Fd()))
	fmt.Fprint(os.Stderr, ansi.Truncate(s.words, max(width, 20)-1, ""))
	s.shown = true
}

// showProgress keeps the status line on a job's transfers and tasks.
func showProgress(j clientapi.Job) error {
	if !j.Settled() && (j.Tasks != nil || j.Transfer != nil) {
		status.set(describe.Why(j, time.Now()))
	} else {
		status.set("")
	}
	return nil
}
