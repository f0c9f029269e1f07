package cli

import (
	"context"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"hecate/internal/host/version"
	"hecate/internal/render/jsonout"
)

type versionJSON struct {
	Version string  `json:"version"`
	Commit  *string `json:"commit"`
	OS      string  `json:"os"`
	Arch    string  `json:"arch"`
}

func (a machineCommands) versionCommand() *cobra.Command {
	return a.withJSON(statelessCommand("version", "Print the version", 0, 0, func(context.Context, []string) error {
		if a.json {
			return printJSON(versionJSON{version.Number, jsonout.Known(version.Commit()), runtime.GOOS, runtime.GOARCH})
		}
		return printLine(fmt.Sprintf("hecate %s %s/%s %s", version.Number, runtime.GOOS, runtime.GOARCH, version.Commit()))
	}))
}
