package screen

import (
	"context"
	"os"
	"os/exec"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"hecate/internal/client"
)

// Copy sends text to the user's clipboard with OSC 52. By default tmux ignores that sequence when a program sends it, so
// inside tmux the text is also passed to tmux directly. A terminal does not say whether it has accepted the text.
func Copy(h Host, s string) {
	h.Go(func(ctx context.Context, _ *client.Client) func() {
		_, _ = os.Stdout.WriteString(ansi.SetSystemClipboard(s))
		if os.Getenv("TMUX") != "" {
			load := exec.CommandContext(ctx, "tmux", "load-buffer", "-w", "-")
			load.Stdin = strings.NewReader(s)
			_ = load.Run()
		}
		return nil
	})
}
