package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/profile"
	"hecate/tiering"
)

// maxNPUTOPS is the largest value that --npu-tops accepts.
const maxNPUTOPS = 1_000_000

func (a nodeCommands) profileCommand() *cobra.Command {
	var options profile.Options
	var node, out string
	cmd := a.command("profile [--fast] [--node-id ID] [--npu-tops N] [--out FILE] [--node NODE]",
		"Measure this machine, or measure a node again", 0, 0,
		func(ctx context.Context, _ []string) error { return a.profile(ctx, node, out, options) })
	cmd.Flags().BoolVar(&options.Fast, "fast", false, "leave out disk and network")
	cmd.Flags().StringVar(&options.NodeID, "node-id", "", "the `ID` to give the profile (default: the machine's name)")
	cmd.Flags().Float64Var(&options.NPUTOPS, "npu-tops", 0, "declare an NPU of `N` TOPS")
	cmd.Flags().StringVar(&out, "out", "", "also save the profile to `FILE`, as JSON")
	cmd.Flags().StringVar(&node, "node", "", "profile this `NODE` of the swarm, and route by the result")
	return a.withJSON(cmd)
}

// profile measures node, or this machine if node is empty. It also saves the profile to out, unless that is empty.
func (a nodeCommands) profile(ctx context.Context, node, out string, options profile.Options) (err error) {
	if inRange := options.NPUTOPS >= 0 && options.NPUTOPS <= maxNPUTOPS; !inRange { // this also refuses NaN
		return wire.Invalid.Errorf("--npu-tops: %g is not a number from 0 to %d", options.NPUTOPS, maxNPUTOPS)
	}
	if info, err := os.Stat(filepath.Dir(out)); err != nil || !info.IsDir() {
		return wire.Invalid.Errorf("--out: there is no directory %s", filepath.Dir(out))
	}
	var p profile.Profile
	if node == "" {
		p, err = a.profileThisMachine(ctx, options)
	} else {
		p, err = a.profileNode(ctx, node, options)
	}
	if err != nil {
		return err
	}
	return errors.Join(a.printProfile(p), saveProfile(p, out))
}

func (a nodeCommands) profileThisMachine(ctx context.Context, options profile.Options) (profile.Profile, error) {
	self, err := os.Executable()
	if err != nil {
		return profile.Profile{}, err
	}
	options.NodeID = cmp.Or(options.NodeID, statedir.Hostname())
	options.Dir = a.client.Home.Machine
	options.NVML = []string{self, "nvml"}
	p := profile.Take(ctx, options)
	return p, ctx.Err()
}

func (a nodeCommands) profileNode(ctx context.Context, node string, options profile.Options) (profile.Profile, error) {
	if options.NPUTOPS > 0 {
		err := wire.Invalid.Errorf("--npu-tops: for a node, declare npu_tops under [node.%s] in the table", node)
		return profile.Profile{}, err
	}
	p, err := client.Ask(ctx, a.client, clientapi.Measure, clientapi.MeasureRequest{Node: node, Fast: options.Fast})
	p.NodeID = cmp.Or(options.NodeID, strings.ToLower(node))
	return p, err
}

func (a nodeCommands) printProfile(p profile.Profile) error {
	if p.Caveat != "" {
		notice("warning: this profile was %s, so it understates the machine and replaces no clean baseline", p.Caveat)
	}
	if a.json {
		return printJSON(p)
	}
	score := p.Inputs().Score()
	tier := tiering.Thresholds.Bounds(nil).Tier(score)
	var summary describe.Rows
	summary.Add("node", p.NodeID+": "+describe.Machine(p.Host))
	summary.Add("tags", strings.Join(p.Host.Tags, " "))
	summary.Add("score", fmt.Sprintf("%.1f, %s (%s)", score, describe.TierInWords(tier, p.UnderLoad()),
		strings.Join(describe.Shares(&p), ", ")))

	var out printer
	out.rows(summary)
	out.line("")
	out.rows(describe.Profile(&p))
	return out.err
}

func saveProfile(p profile.Profile, path string) error {
	if path == "" {
		return nil
	}
	data, err := json.MarshalIndent(p, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o666)
}
