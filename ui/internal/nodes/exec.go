package nodes

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/logbuf"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// Shell hands the terminal to a shell on a node.
func Shell(h screen.Host, n clientapi.Node) {
	h.Suspend(func(ctx context.Context, coordinator *client.Client) error {
		fmt.Fprintf(os.Stderr, "A shell on %s; exit returns to hecate.\n", text.Clean(n.Name))
		return coordinator.Shell(ctx, n)
	}, "back from "+n.Name)
}

// Exec prompts for a command, starting from suggestion, runs it on the named nodes and shows its output.
func Exec(h screen.Host, names []string, suggestion string) {
	dialog.OpenPrompt(h, dialog.PromptOptions{
		Label: "run on " + text.Clip(text.Clean(text.Ranges(names)), 30),
		Value: suggestion,
		OnAccept: func(command string) {
			if strings.TrimSpace(command) != "" {
				run(h, names, command)
			}
		},
	})
}

func run(h screen.Host, names []string, command string) {
	request := clientapi.ExecRequest{Nodes: names}
	request.Argv = []string{command}
	fetch := func(ctx context.Context, coordinator *client.Client) (dialog.Body, error) {
		results, err := coordinator.Exec(ctx, request, func(int) {})
		var lines []string
		for _, group := range describe.Group(results) {
			title := style.Good
			if !group.Succeeded() {
				title = style.Bad
			}
			lines = append(lines, title.Bold(true).Render(group.Title()))
			lines = append(lines, plainLines(group.Stdout)...)
			lines = append(lines, plainLines(group.Stderr)...)
			lines = append(lines, "")
		}
		output := strings.Join(lines, "\n")
		return func(_ widget.Canvas, width int) []string { return widget.Verbatim(output, width) }, err
	}
	dialog.OpenPending(h, command, "Running it.", fetch)
}

// plainLines splits a command's output into lines without control sequences or colours.
func plainLines(output []byte) (lines []string) {
	var buffer logbuf.Buffer
	buffer.Write(output)
	for i := range buffer.Len() {
		lines = append(lines, ansi.Strip(buffer.Line(i)))
	}
	return lines
}
