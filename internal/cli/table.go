package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"hecate/internal/coordinator"
	"hecate/internal/host/tablefile"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

func (a *app) initCommand() *cobra.Command {
	return a.command("init", "Write a commented routing.toml", 0, 0, func(context.Context, []string) error {
		if err := tablefile.Create(a.client.Table.Path); err != nil {
			return err
		}
		return printLine(a.client.Table.Path)
	})
}

type checkJSON struct {
	File     string   `json:"file"`
	Valid    bool     `json:"valid"`
	Error    *string  `json:"error"`
	Warnings []string `json:"warnings"`
}

func (a *app) checkCommand() *cobra.Command {
	return a.withJSON(a.command("check [FILE]", "Validate routing.toml", 0, 1, a.check))
}

func (a *app) check(ctx context.Context, args []string) error {
	path, named := a.client.Table.Path, a.client.Table.Named
	if len(args) == 1 {
		path, named = args[0], true
	}
	data, err := tablefile.Read(path)
	usesDefaults := errors.Is(err, os.ErrNotExist) && !named
	var warnings []string
	switch {
	case usesDefaults:
		err = nil
	case err != nil:
		err = wire.Invalid.Wrap(err)
	default:
		warnings, err = a.checkTable(ctx, clientapi.TableFile{Path: path, Data: data})
	}

	if a.json {
		result := checkJSON{File: path, Valid: err == nil, Warnings: text.Strings(warnings)}
		if err != nil {
			result.Error = new(err.Error())
		}
		return errors.Join(err, printJSON(result))
	}
	switch {
	case err != nil:
		return err
	case usesDefaults:
		return printLine(path + " does not exist, so the defaults apply; `hecate init` writes it")
	case len(warnings) == 0:
		return printLine(path + " is valid")
	}
	for _, warning := range warnings {
		notice("warning: %s", warning)
	}
	return printLine(path + " is valid, with " + text.Count(len(warnings), "warning"))
}

// checkTable validates a table, through the coordinator if one is running. It never starts one: the table may be a
// draft, and a coordinator dials every machine in its table.
func (a *app) checkTable(ctx context.Context, file clientapi.TableFile) (warnings []string, err error) {
	session, err := a.client.Coordinator().Dial(ctx)
	if err != nil {
		return coordinator.CheckOffline(ctx, a.client.Home, file)
	}
	defer session.Close()
	return clientapi.Check.Ask(ctx, session, file)
}
