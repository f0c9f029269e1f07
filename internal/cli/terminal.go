package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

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
