package cli

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"hecate/internal/render/text"
)

// When stderr is not a terminal, progress is logged first after firstLogAfter, and then every logInterval.
const (
	firstLogAfter = 2 * time.Second
	logInterval   = 10 * time.Second
)

// statusLine shows progress on the terminal's last line, below all other output. Without a terminal it logs the
// progress at intervals. It is safe for concurrent use.
type statusLine struct {
	mu      sync.Mutex
	message string
	shown   bool
	midLine bool // the last output did not end with a newline, so drawing would spoil it
	nextLog time.Time
}

// status is the status line on this process's stderr.
var status statusLine

func (s *statusLine) set(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch now := time.Now(); {
	case isTerminal(os.Stderr):
		s.erase()
		s.message = text.Clean(message)
		s.draw()
	case message == "":
	case s.nextLog.IsZero():
		s.nextLog = now.Add(firstLogAfter)
	case now.After(s.nextLog):
		s.nextLog = now.Add(logInterval)
		fmt.Fprintln(os.Stderr, "hecate:", text.Clean(message))
	}
}

func (s *statusLine) clear() { s.set("") }

// write erases the status line, writes data to file, and draws the line again.
func (s *statusLine) write(file *os.File, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	defer s.draw()
	if len(data) > 0 {
		s.midLine = data[len(data)-1] != '\n' && isTerminal(os.Stdout)
	}
	if !isTerminal(file) { // a reader that has stopped must not hold up anything else
		s.mu.Unlock()
		defer s.mu.Lock()
	}
	_, err := file.Write(data)
	return err
}

func (s *statusLine) erase() {
	if s.shown {
		fmt.Fprint(os.Stderr, "\r"+ansi.EraseEntireLine)
	}
	s.shown = false
}

func (s *statusLine) draw() {
	if s.message == "" || s.midLine {
		return
	}
	width, _, _ := term.GetSize(int(os.Stderr.Fd()))
	fmt.Fprint(os.Stderr, ansi.Truncate(s.message, max(width, 20)-1, ""))
	s.shown = true
}

// notice prints one line for the user on stderr.
func notice(format string, args ...any) {
	line := "hecate: " + text.Clean(fmt.Sprintf(format, args...)) + "\n"
	_ = status.write(os.Stderr, []byte(line)) // there is nowhere to report a failure
}

func printNotices(messages []string) {
	for _, message := range messages {
		notice("%s", message)
	}
}

// printCoordinatorWarnings reports problems of the coordinator that did not make the command fail.
func (a *app) printCoordinatorWarnings() {
	overview := a.client.Overview()
	if overview.TableError != "" {
		notice("warning: %s (the last good table is in force)", overview.TableError)
	}
	if overview.StoreError != "" {
		notice("warning: %s", overview.StoreError)
	}
}
