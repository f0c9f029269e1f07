package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
	"hecate/profile"
	"hecate/tiering"
)

func (a *app) profileCommand() *cobra.Command {
	var options profile.Options
	var node, out string
	cmd := a.command("profile [--fast] [--node-id ID] [--npu-tops N] [--out FILE] [--node NODE]", "Measure this machine, or a node again", 0, 0,
		func(ctx context.Context, _ []string) error {
			if !(options.NPUTOPS >= 0 && options.NPUTOPS <= 1e6) {
				return wire.Invalid.Errorf("--npu-tops: %g is not a number from 0 to 1000000", options.NPUTOPS)
			} else if info, err := os.Stat(filepath.Dir(out)); err != nil || !info.IsDir() {
				return wire.Invalid.Errorf("--out: there is no directory %s", filepath.Dir(out))
			}
			p, err := a.takeProfile(ctx, node, options)
			if err != nil {
				return err
			}
			return cmp.Or(a.printProfile(p), saveProfile(p, out))
		})
	cmd.Flags().BoolVar(&options.Fast, "fast", false, "leave out disk and network")
	cmd.Flags().StringVar(&options.NodeID, "node-id", "", "the `ID` to give the profile (default: the machine's name)")
	cmd.Flags().Float64Var(&options.NPUTOPS, "npu-tops", 0, "declare an NPU of `N` TOPS")
	cmd.Flags().StringVar(&out, "out", "", "also save the profile to `FILE`, as JSON")
	cmd.Flags().StringVar(&node, "node", "", "profile this `NODE` of the swarm, and route by the result")
	return a.withJSON(cmd)
}

func (a *app) takeProfile(ctx context.Context, node string, options profile.Options) (profile.Profile, error) {
	if node == "" {
		self, err := os.Executable()
		options.NodeID, options.Dir, options.NVML = cmp.Or(options.NodeID, statedir.Hostname()), a.client.Home.Machine, []string{self, "nvml"}
		return profile.Take(ctx, options), cmp.Or(err, ctx.Err())
	}
	if options.NPUTOPS > 0 {
		return profile.Profile{}, wire.Invalid.Errorf("--npu-tops: for a node, declare npu_tops under [node.%s] in the table", node)
	}
	p, err := client.Ask(ctx, a.client, clientapi.Measure, clientapi.MeasureRequest{Node: node, Fast: options.Fast})
	p.NodeID = cmp.Or(options.NodeID, strings.ToLower(node))
	return p, err
}

func (a *app) printProfile(p profile.Profile) error {
	if p.Caveat != "" {
		notice("warning: this profile was %s, so it understates the machine and replaces no clean baseline", p.Caveat)
	}
	if a.json {
		return printJSON(p)
	}
	score := p.Inputs().Score()
	var summary describe.Rows
	summary.Add("node", p.NodeID+": "+describe.Machine(p.Host))
	summary.Add("tags", strings.Join(p.Host.Tags, " "))
	summary.Add("score", fmt.Sprintf("%.1f, %s (%s)", score, tiering.Thresholds.Bounds(nil).Tier(score), strings.Join(describe.Shares(&p), ", ")))
	return cmp.Or(printRows(summary), printLine(""), printRows(describe.Profile(&p)))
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

func (a *app) tiersCommand() *cobra.Command {
	var method string
	cmd := a.command("tiers [--method thresholds|fleet] [FILE...]", "Tier the swarm, or saved profiles", 0, -1, func(ctx context.Context, files []string) error {
		by, err := text.OneOf("method", cmp.Or(method, string(tiering.Thresholds)), tiering.Thresholds, tiering.Fleet)
		if err != nil {
			return wire.Invalid.Wrap(err)
		}
		rows, err := a.scores(ctx, files)
		if err != nil {
			return err
		}
		if len(files) > 0 || method != "" { // otherwise they are the live tiers, by the table's method
			bounds := by.Bounds(jsonout.Map(rows, func(row jsonout.Tier) float64 { return row.Score }))
			for i := range rows {
				rows[i].Tier = bounds.Tier(rows[i].Score)
			}
		}
		return a.printTiers(rows)
	})
	cmd.Flags().StringVar(&method, "method", "", "`thresholds` judges each machine alone, fleet against the others (default: the table's)")
	return a.withJSON(cmd)
}

// scores lists saved profiles or, given none, the nodes that have been measured.
func (a *app) scores(ctx context.Context, files []string) ([]jsonout.Tier, error) {
	rows := []jsonout.Tier{}
	for _, file := range files {
		p, err := readProfile(file)
		if err != nil {
			return nil, wire.Invalid.Errorf("%s: %v", file, err)
		}
		rows = append(rows, jsonout.Tier{NodeID: cmp.Or(p.NodeID, strings.TrimSuffix(filepath.Base(file), ".json")), Score: p.Inputs().Score()})
	}
	if len(files) > 0 {
		return rows, nil
	}
	nodes, err := client.Ask(ctx, a.client, clientapi.Nodes, wire.None{})
	for _, n := range nodes {
		if n.Score != nil {
			rows = append(rows, jsonout.Tier{NodeID: n.Name, Score: *n.Score, Tier: n.Tier})
		}
	}
	return rows, err
}

func readProfile(path string) (profile.Profile, error) {
	const limit = 1 << 20
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return profile.Profile{}, errors.Unwrap(err)
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return profile.Profile{}, errors.Unwrap(err)
	} else if len(data) > limit {
		return profile.Profile{}, errors.New("not a profile: it is over 1 MB")
	}
	return profile.Parse(data)
}

func (a *app) printTiers(rows []jsonout.Tier) error {
	slices.SortStableFunc(rows, func(a, b jsonout.Tier) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), strings.Compare(a.NodeID, b.NodeID))
	})
	if a.json {
		return printJSON(rows)
	}
	cells := [][]string{{"NODE", "SCORE", "TIER"}}
	for _, row := range rows {
		cells = append(cells, []string{row.NodeID, strconv.FormatFloat(row.Score, 'f', 2, 64), string(row.Tier)})
	}
	return printTable(cells, 1)
}
