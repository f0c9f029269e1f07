package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"hecate/internal/coordinator"
	"hecate/internal/host/daemon"
	"hecate/internal/host/tablefile"
	"hecate/internal/host/version"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/jsonout"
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
	return a.withJSON(a.command("check [FILE]", "Validate routing.toml", 0, 1, func(ctx context.Context, args []string) error {
		file, named := clientapi.TableFile{Path: a.client.Table.Path}, a.client.Table.Named
		if len(args) == 1 {
			file.Path, named = args[0], true
		}
		verdict := "is valid"
		var warnings []string
		var err error
		if file.Data, err = tablefile.Read(file.Path); errors.Is(err, os.ErrNotExist) && !named {
			verdict, err = "does not exist, so the defaults apply; `hecate init` writes it", nil
		} else if err = wire.Invalid.Wrap(err); err == nil {
			warnings, err = a.check(ctx, file)
		}
		if a.json {
			result := checkJSON{File: file.Path, Valid: err == nil, Warnings: text.Strings(warnings)}
			if err != nil {
				result.Error = new(err.Error())
			}
			return errors.Join(err, printJSON(result))
		} else if err != nil {
			return err
		}
		for _, warning := range warnings {
			notice("warning: %s", warning)
			verdict = "is valid, with " + text.Count(len(warnings), "warning")
		}
		return printLine(file.Path + " " + verdict)
	}))
}

// check starts no coordinator, which would dial every machine in a table that may be a draft.
func (a *app) check(ctx context.Context, file clientapi.TableFile) ([]string, error) {
	session, err := a.client.Coordinator().Dial(ctx)
	if err != nil {
		return coordinator.CheckOffline(ctx, a.client.Home, file)
	}
	defer session.Close()
	return clientapi.Check.Ask(ctx, session, file)
}

func (a *app) stopCommand() *cobra.Command {
	cmd := a.command("stop", "Stop this machine's daemons; jobs go on", 0, 0, func(ctx context.Context, _ []string) error {
		var stopped []string
		for _, name := range []daemon.Name{daemon.Coordinator, daemon.Agent} {
			d := daemon.Daemon{Name: name, Home: a.client.Home}
			session, err := d.Dial(ctx)
			if err == nil {
				stopped, err = append(stopped, "the "+string(name)), d.Stop(ctx, session)
			}
			if err != nil && !errors.Is(err, daemon.ErrNotRunning) {
				return err
			}
		}
		a.client.SSH().LogoutAll(ctx)
		if len(stopped) == 0 {
			notice("nothing was running")
		} else {
			notice("stopped %s; running jobs go on", text.List(stopped, 2))
		}
		return nil
	})
	cmd.Long = cmd.Short + ".\nThe next command starts them again, as does a run, wait or logs -f that is still going."
	return cmd
}

type versionJSON struct {
	Version string  `json:"version"`
	Commit  *string `json:"commit"`
	OS      string  `json:"os"`
	Arch    string  `json:"arch"`
}

func (a *app) versionCommand() *cobra.Command {
	cmd := a.withJSON(a.command("version", "Print the version", 0, 0, nil))
	cmd.RunE = func(*cobra.Command, []string) error { // it needs no state directory
		if a.json {
			return printJSON(versionJSON{version.Number, jsonout.Known(version.Commit()), runtime.GOOS, runtime.GOARCH})
		}
		return printLine(fmt.Sprintf("hecate %s %s/%s %s", version.Number, runtime.GOOS, runtime.GOARCH, version.Commit()))
	}
	return cmd
}
