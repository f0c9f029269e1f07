package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"hecate/internal/agent"
	"hecate/internal/api"
	"hecate/internal/client"
	"hecate/internal/coordinator"
	"hecate/internal/daemon"
	"hecate/internal/home"
	"hecate/internal/schema"
	"hecate/internal/tablefile"
	"hecate/internal/text"
	"hecate/internal/version"
	"hecate/internal/wire"
	"hecate/route"
)

func (a *app) agentCommand() *cobra.Command {
	var detach bool
	cmd := a.command("agent [--detach]", "Run this machine's agent, and announce it on the LAN", 0, 0, func(ctx context.Context, _ []string) error {
		announce, err := a.mayAnnounce()
		if err != nil {
			return err
		}
		words := "is running, and announces " + home.Hostname() + " on the LAN"
		if !announce {
			words = "is running; discovery is off"
		}
		if !detach {
			return agent.Replace(ctx, a.client.Home, announce, func() { notice("the agent %s; Ctrl-C stops it, and jobs go on", words) })
		}
		session, err := agent.Connect(ctx, a.client.Home, announce, true)
		if err == nil {
			session.Close()
			notice("the agent (version %s, process %d) %s", session.Server.Version, session.Server.PID, words)
		}
		return err
	})
	cmd.Long = cmd.Short + ".\nIt takes over from one that is running, with its jobs, unless that is newer."
	cmd.Flags().BoolVarP(&detach, "detach", "d", false, "run it in the background")
	return cmd
}

// mayAnnounce reports whether both the environment and the table allow mDNS.
func (a *app) mayAnnounce() (bool, error) {
	allowed, err := client.Discovery()
	if err != nil || !allowed {
		return false, err
	}
	data, err := tablefile.Read(a.client.Table.Path)
	if errors.Is(err, os.ErrNotExist) && !a.client.Table.Named {
		return true, nil
	} else if err != nil {
		return false, wire.Invalid.Wrap(err)
	}
	table, err := route.ParseTable(a.client.Table.Path, data)
	return err == nil && table.Discovery, wire.Invalid.Wrap(err)
}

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
		file, named := api.TableFile{Path: a.client.Table.Path}, a.client.Table.Named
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
func (a *app) check(ctx context.Context, file api.TableFile) ([]string, error) {
	session, err := a.client.Coordinator().Dial(ctx)
	if err != nil {
		return coordinator.CheckOffline(ctx, a.client.Home, file)
	}
	defer session.Close()
	return api.Check.Ask(ctx, session, file)
}

func (a *app) stopCommand() *cobra.Command {
	return a.command("stop", "Stop this machine's daemons; jobs go on", 0, 0, func(ctx context.Context, _ []string) error {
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
			return printJSON(versionJSON{version.Number, schema.Known(version.Commit()), runtime.GOOS, runtime.GOARCH})
		}
		return printLine(fmt.Sprintf("hecate %s %s/%s %s", version.Number, runtime.GOOS, runtime.GOARCH, version.Commit()))
	}
	return cmd
}
