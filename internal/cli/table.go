package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/coordinator"
	"hecate/internal/host/tablefile"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

func (a queueCommands) initCommand() *cobra.Command {
	return a.command("init", "Write a commented routing.toml", 0, 0, func(ctx context.Context, _ []string) error {
		if err := a.client.CreateTable(ctx); err != nil {
			return err
		}
		return printLine(a.client.TablePath())
	})
}

func (a queueCommands) editCommand() *cobra.Command {
	cmd := a.command("edit", "Open the queue's routing.toml in your editor, and check it", 0, 0,
		func(ctx context.Context, _ []string) error {
			if err := a.client.EditTable(ctx); err != nil {
				return err
			}
			return a.check(ctx, nil)
		})
	addHelp(cmd, "It also reaches the table of a queue on a server. VISUAL or EDITOR names the editor.")
	return cmd
}

type checkJSON struct {
	File     string   `json:"file"`
	Valid    bool     `json:"valid"`
	Error    *string  `json:"error"`
	Warnings []string `json:"warnings"`
}

func (a queueCommands) checkCommand() *cobra.Command {
	return a.withJSON(a.command("check [FILE]", "Validate routing.toml", 0, 1, a.check))
}

func (a queueCommands) check(ctx context.Context, args []string) error {
	file, named, err := a.tableToCheck(ctx, args)
	path, usesDefaults := file.Path, errors.Is(err, os.ErrNotExist) && !named
	var warnings []string
	switch {
	case usesDefaults:
		err = nil
	case wire.Away.Is(err):
		return err
	case err != nil:
		err = wire.Invalid.Wrap(err)
	default:
		warnings, err = a.checkTable(ctx, file)
	}

	if len(args) == 0 && a.client.Queue.Server != nil {
		if _, own := a.client.OwnSensitivePaths(); own != nil {
			warnings = append(warnings, "no job can be submitted from here: "+own.Error())
		}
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

// tableToCheck reads the file that args names, or else the queue's table. named is set if the file must exist.
func (a queueCommands) tableToCheck(ctx context.Context, args []string) (file clientapi.TableFile, named bool, err error) {
	if len(args) == 1 {
		data, err := tablefile.Read(args[0])
		return clientapi.TableFile{Path: args[0], Data: data}, true, err
	}
	file, err = a.client.ReadTable(ctx)
	return file, a.client.Table.Named && !a.client.Queue.Remote(), err
}

// checkTable validates a table, through the coordinator if one is running. It never starts one here: the table may
// be a draft, and a coordinator dials every machine in its table.
func (a queueCommands) checkTable(ctx context.Context, file clientapi.TableFile) (warnings []string, err error) {
	if a.client.Queue.Remote() {
		return client.Ask(ctx, a.client, clientapi.Check, file)
	}
	session, err := a.client.Coordinator().Dial(ctx)
	if err != nil {
		return coordinator.CheckOffline(ctx, a.client.Home, file)
	}
	defer session.Close()
	return clientapi.Check.Ask(ctx, session, file)
}
