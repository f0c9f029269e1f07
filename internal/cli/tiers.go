package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
	"hecate/profile"
	"hecate/tiering"
)

func (a nodeCommands) tiersCommand() *cobra.Command {
	var method string
	cmd := a.command("tiers [--method thresholds|fleet] [FILE...]", "Show the tiers of the nodes, or of saved profiles",
		0, unlimited, func(ctx context.Context, files []string) error { return a.tiers(ctx, method, files) })
	cmd.Flags().StringVar(&method, "method", "",
		"`thresholds` judges each machine alone, fleet against the others (default: the table's)")
	return a.withJSON(cmd)
}

func (a nodeCommands) tiers(ctx context.Context, methodName string, files []string) error {
	method, err := text.OneOf("method", cmp.Or(methodName, string(tiering.Thresholds)), tiering.Thresholds, tiering.Fleet)
	if err != nil {
		return wire.Invalid.Wrap(err)
	}
	var rows []jsonout.Tier
	if len(files) > 0 {
		rows, err = profileScores(files)
	} else {
		rows, err = a.nodeScores(ctx)
	}
	if err != nil {
		return err
	}
	if len(files) > 0 || methodName != "" { // otherwise keep the tiers that the coordinator routes by
		bounds := method.Bounds(jsonout.Map(rows, func(row jsonout.Tier) float64 { return row.Score }))
		for i := range rows {
			rows[i].Tier = bounds.Tier(rows[i].Score)
		}
	}
	return a.printTiers(rows)
}

// nodeScores returns the score and the current tier of each node that has been measured.
func (a nodeCommands) nodeScores(ctx context.Context) ([]jsonout.Tier, error) {
	nodes, err := client.Ask(ctx, a.client, clientapi.Nodes, wire.None{})
	if err != nil {
		return nil, err
	}
	rows := []jsonout.Tier{} // printed as [], not null
	for _, n := range nodes {
		if n.Score != nil {
			rows = append(rows, jsonout.Tier{NodeID: n.Name, Score: *n.Score, Tier: n.Tier, UnderLoad: n.Understated})
		}
	}
	return rows, nil
}

// profileScores returns the score of each saved profile, with no tier.
func profileScores(files []string) (rows []jsonout.Tier, err error) {
	for _, file := range files {
		p, err := readProfile(file)
		if err != nil {
			return nil, wire.Invalid.Errorf("%s: %v", file, err)
		}
		name := cmp.Or(p.NodeID, strings.TrimSuffix(filepath.Base(file), ".json"))
		rows = append(rows, jsonout.Tier{NodeID: name, Score: p.Inputs().Score(), UnderLoad: p.UnderLoad()})
	}
	return rows, nil
}

// readProfile reads a saved profile, from stdin if path is "-". Its errors leave out the path, which the caller adds.
func readProfile(path string) (profile.Profile, error) {
	const limit = 1 << 20
	file := os.Stdin
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return profile.Profile{}, errors.Unwrap(err)
		}
		defer opened.Close()
		file = opened
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return profile.Profile{}, errors.Unwrap(err)
	}
	if len(data) > limit {
		return profile.Profile{}, errors.New("not a profile: it is over 1 MB")
	}
	return profile.Parse(data)
}

// printTiers prints the highest score first.
func (a nodeCommands) printTiers(rows []jsonout.Tier) error {
	slices.SortStableFunc(rows, func(a, b jsonout.Tier) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), strings.Compare(a.NodeID, b.NodeID))
	})
	if a.json {
		return printJSON(rows)
	}
	cells := [][]string{{"NODE", "SCORE", "TIER"}}
	for _, row := range rows {
		score := strconv.FormatFloat(row.Score, 'f', 2, 64)
		cells = append(cells, []string{row.NodeID, score, describe.TierInWords(row.Tier, row.UnderLoad)})
	}
	return printTable(cells, 1)
}
