package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// confirm asks a question on stderr, and reports whether the answer was yes. It returns false if ctx is cancelled.
func confirm(ctx context.Context, stdin *bufio.Reader, question string) bool {
	fmt.Fprint(os.Stderr, text.Clean(question))
	answer := make(chan string, 1)
	go func() {
		line, _ := stdin.ReadString('\n')
		answer <- line
	}()
	line := ""
	select {
	case line = <-answer:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(line, "\n") || !isTerminal(os.Stdin) { // no newline was echoed
		fmt.Fprintln(os.Stderr)
	}
	line = strings.ToLower(strings.TrimSpace(line))
	return line == "y" || line == "yes"
}

// asker puts questions to the user, unless --yes has answered them all.
type asker struct {
	yes   bool
	stdin *bufio.Reader
}

func newAsker() asker { return asker{stdin: bufio.NewReader(os.Stdin)} }

func (a asker) agrees(ctx context.Context, question string) bool {
	return a.yes || confirm(ctx, a.stdin, question+" [y/N] ")
}

// trusts reports whether a machine's host key is known, or else whether the user accepts it. verb says what for.
func (a asker) trusts(ctx context.Context, candidate clientapi.Candidate, verb string) bool {
	if candidate.Key.Known {
		return true
	}
	notice("%s has the %s key %s", candidate.Target, candidate.Key.Type, candidate.Key.Fingerprint)
	return a.agrees(ctx, "Trust it and "+verb+" "+candidate.Name+"?")
}
