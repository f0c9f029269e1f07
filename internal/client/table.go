package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"hecate/internal/host/statedir"
	"hecate/internal/host/tablefile"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// ownsTable reports whether the queue's table is known to be a file on this machine.
func (c *Client) ownsTable() bool { return !c.Queue.Remote() && c.queueError == nil }

// TablePath returns where the queue's table is, as "HOST:PATH" if that is on a server. It is valid after a call.
func (c *Client) TablePath() string {
	if server := c.Queue.Server; server != nil {
		return server.Name + ":" + c.Overview().Table
	}
	return cmp.Or(c.Overview().Table, c.Table.Path)
}

// ReadTable returns the queue's table. It starts no coordinator on this machine. If the file does not exist, the error
// is os.ErrNotExist.
func (c *Client) ReadTable(ctx context.Context) (file clientapi.TableFile, err error) {
	if c.ownsTable() {
		file.Path = c.Table.Path
		file.Data, err = tablefile.Read(file.Path)
		return file, err
	}
	file, err = Ask(ctx, c, clientapi.ReadTable, wire.None{})
	file.Path = c.TablePath()
	if err == nil && len(file.Data) == 0 {
		err = os.ErrNotExist
	}
	return file, err
}

// CreateTable writes the commented template as the queue's table. It never overwrites one.
func (c *Client) CreateTable(ctx context.Context) error {
	if c.ownsTable() {
		return tablefile.Create(c.Table.Path)
	}
	switch file, err := c.ReadTable(ctx); {
	case err == nil:
		return fmt.Errorf("%s already exists, and was left as it is", file.Path)
	case !errors.Is(err, os.ErrNotExist):
		return err
	}
	_, err := Ask(ctx, c, clientapi.WriteTable, clientapi.TableEdit{New: c.template()})
	return err
}

func (c *Client) template() []byte { return []byte(tablefile.Template(c.Overview().Host)) }

// EditTable opens the queue's table in the user's editor, on this process's terminal. If the file does not exist, the
// editor is given the commented template.
func (c *Client) EditTable(ctx context.Context) error {
	if !c.ownsTable() {
		return c.editCopy(ctx)
	}
	path := c.TablePath()
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		if err := tablefile.Create(path); err != nil {
			return err
		}
	}
	return runEditor(ctx, path)
}

// editCopy has the user edit a local copy of a server's table, and then sends that. An edit that cannot be saved there
// stays in the copy.
func (c *Client) editCopy(ctx context.Context) error {
	file, err := c.ReadTable(ctx)
	shown := file.Data
	if errors.Is(err, os.ErrNotExist) {
		shown = c.template()
	} else if err != nil {
		return err
	}
	path := c.Home.Path("routing-" + statedir.NewID()[:6] + ".toml")
	if err := statedir.WriteFile(path, shown); err != nil {
		return err
	}
	editorErr := runEditor(ctx, path)
	edited, err := tablefile.Read(path)
	if err == nil && bytes.Equal(edited, shown) {
		return cmp.Or(editorErr, os.Remove(path))
	}
	if err = cmp.Or(editorErr, err); err == nil {
		err = c.retryBriefly(ctx, func() error {
			_, err := Ask(ctx, c, clientapi.WriteTable, clientapi.TableEdit{Old: file.Data, New: edited})
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("%s was not saved: %w; your edit is in %s", file.Path, err, path)
	}
	return os.Remove(path)
}

func runEditor(ctx context.Context, path string) error {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi") // a shell command line, as in git
	cmd := exec.CommandContext(ctx, "sh", "-c", editor+` "$1"`, "sh", path)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s failed (%w); EDITOR names another editor", editor, err)
	}
	return nil
}
