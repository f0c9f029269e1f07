package cli

import (
	"bytes"
	"context"
	"os"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/prometheus"
)

func (a capacityCommands) metricsCommand() *cobra.Command {
	var path string
	cmd := a.command("metrics [--out FILE]", "Print the swarm's metrics, for Prometheus", 0, 0,
		func(ctx context.Context, _ []string) error { return a.writeMetrics(ctx, path) })
	cmd.Flags().StringVar(&path, "out", "", "replace `FILE` atomically, as node_exporter's textfile collector needs")
	return cmd
}

// writeMetrics replaces the file at path with the metrics, or prints them if path is empty.
func (a capacityCommands) writeMetrics(ctx context.Context, path string) error {
	gauges, err := client.Ask(ctx, a.client, clientapi.Metrics, wire.None{})
	if err != nil {
		return err
	}
	var metrics bytes.Buffer
	if err := prometheus.Write(&metrics, gauges, a.client.Overview().Types); err != nil {
		return err
	}
	if path != "" {
		return statedir.Replace(path, &metrics, 0o644)
	}
	_, err = metrics.WriteTo(os.Stdout)
	return err
}
