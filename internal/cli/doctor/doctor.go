// Package doctor checks hecate's set-up, and says how to fix each problem that it finds.
package doctor

import (
	"context"

	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// Outcome classifies the result of a check.
type Outcome string

// The outcomes.
const (
	OK      Outcome = "ok"
	Skipped Outcome = "skipped"
	Warning Outcome = "warning" // an optional feature does not work
	Failed  Outcome = "failed"  // something that hecate needs does not work
)

// Result is the result of one check.
type Result struct {
	Check   string  `json:"check"`
	Outcome Outcome `json:"outcome"`
	Detail  string  `json:"detail"`
	// Fix tells the user what to do. It is nil if there is no problem.
	Fix *string `json:"cure"`
}

func passed(check, detail string) Result { return Result{Check: check, Outcome: OK, Detail: detail} }

func problem(check string, outcome Outcome, detail, fix string) Result {
	return Result{Check: check, Outcome: outcome, Detail: detail, Fix: &fix}
}

// Examine runs the checks, and starts the coordinator to do so. It stops early if the state directory or the
// coordinator does not work. config is the --config flag.
func Examine(ctx context.Context, config string) []Result {
	results := []Result{checkSSH(ctx), checkKeys(ctx), checkTmux(ctx)}
	c, err := client.New(config)
	if err != nil {
		const fix = "take ownership of that directory, or set HECATE_HOME to one that you own"
		return append(results, problem("state", Failed, err.Error(), fix))
	}
	defer c.Close()
	results = append(results, checkState(c.Home), checkTable(c.Table))
	nodes, err := client.Ask(ctx, c, clientapi.Nodes, wire.None{})
	switch {
	case c.Queue.Server != nil:
		results = append(results, checkServer(c, err))
	case err != nil:
		fix := "fix that error; the coordinator's log is " + c.Coordinator().LogPath()
		results = append(results, problem("coordinator", Failed, err.Error(), fix))
	default:
		results = append(results, checkMulticast(ctx, c.Overview().Discovery, nodes))
	}
	for _, n := range nodes {
		if n.State != clientapi.Seen {
			results = append(results, checkNode(n))
		}
	}
	return results
}

// checkServer reports on a queue that is on a server. err is the outcome of a call to it.
func checkServer(c *client.Client, err error) Result {
	if err != nil {
		const fix = "fix that error, or go back to this machine's queue with `hecate use local`"
		return problem("queue", Failed, err.Error(), fix)
	}
	if overview := c.Overview(); overview.TableError != "" {
		return problem("queue", Failed, overview.TableError, "correct the table with `hecate edit`")
	}
	return passed("queue", "on "+c.Queue.Server.Target.String()+", with the table "+c.TablePath())
}
