package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"hecate/internal/host/tablefile"
)

// EditTable opens the coordinator's table in the user's editor, on this process's terminal. If the file does not
// exist, it first writes the commented template.
func (c *Client) EditTable(ctx context.Context) error {
	path := cmp.Or(c.Overview().Table, c.Table.Path)
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		if err := tablefile.Create(path); err != nil {
			return err
		}
	}
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi") // a shell command line, as in git
	cmd := exec.CommandContext(ctx, "sh", "-c", editor+` "$1"`, "sh", path)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s failed (%w); EDITOR names another editor", editor, err)
	}
	return nil
}
