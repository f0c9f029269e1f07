package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/health/findings"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
)

// examPatience is how long a report waits for the first readings of nodes that have just connected.
const examPatience = 4 * time.Second

func (c *coordinator) triage(ctx context.Context, q clientapi.TriageRequest) (findings.Report, error) {
	if q.Patient {
		if err := c.started(ctx); err != nil {
			return findings.Report{}, err
		}
		brief, cancel := context.WithTimeout(ctx, examPatience)
		defer cancel()
		_ = c.until(brief, c.state.Health.Examined) // the report names those that are not
	}
	return asking(c, c.state.Health.Triage)(ctx, q.Query)
}

func (c *coordinator) sample(ctx context.Context, ref job.Ref) (sampled clientapi.Sampled, err error) {
	c.loadTasks(ctx, ref)
	if sampled.Running, err = asking(c, c.state.Views.Running)(ctx, ref); err != nil {
		return sampled, err
	}
	_, session, err := c.connected(ctx, sampled.Node)
	if err == nil {
		sampled.Sample, err = agentapi.Sample.Ask(ctx, session, sampled.Key)
	}
	if err != nil {
		return sampled, fmt.Errorf("cannot sample job %s: %v", sampled.Key.Ref, err) //nolint:errorlint // a node's broken link is not the client's
	}
	return sampled, nil
}

func (c *coordinator) exec(ctx context.Context, r clientapi.ExecRequest, stream wire.Stream[clientapi.ExecRequest, clientapi.Executed]) error {
	if err := c.started(ctx); err != nil {
		return err
	}
	names, err := asking(c, c.state.Nodes.Members)(ctx, r.Nodes)
	if err != nil {
		return err
	}
	results := make(chan clientapi.Executed, len(names))
	for _, name := range names {
		go func() {
			result, command := clientapi.Executed{Node: name}, r.Command
			_, session, err := c.connected(ctx, name)
			if command.Node = name; err == nil {
				result.Output, err = agentapi.Exec.Ask(ctx, session, command)
			}
			if err != nil {
				result.Error = err.Error()
			}
			results <- result
		}()
	}
	for range names {
		err = cmp.Or(err, stream.Send(<-results))
	}
	return err
}

// probe runs the quick benchmarks on a node that hecate has drained.
func (c *coordinator) probe(name string) {
	failure := ""
	if _, err := c.measure(c.ctx, clientapi.MeasureRequest{Node: name, Fast: true}); err != nil {
		failure = err.Error()
	}
	c.post(func() { c.state.Health.Probed(name, failure) })
}

const (
	lookupPeriod = time.Minute
	// lookupsAtOnce bounds the names that are timed in a period. One slow name server shows on any of them.
	lookupsAtOnce = 4
	slowLookup    = time.Second
)

// timeLookups times the resolving of a few of the names that ssh resolves for hecate anyway.
func (c *coordinator) timeLookups() {
	names := map[ssh.Target]string{}
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-c.redialled:
		case <-time.After(lookupPeriod):
		}
		var ssh ssh.Client
		dials, _ := peek(c.ctx, c, func(s *state.State) map[string]state.Dial {
			ssh = c.ssh()
			return s.Nodes.Dials()
		})
		var wanted []string
		for _, node := range slices.Sorted(maps.Keys(dials)) {
			target := dials[node].Target
			if dials[node].Local || len(wanted) == lookupsAtOnce {
				continue
			} else if _, known := names[target]; !known {
				names[target] = ssh.ResolvedName(c.ctx, target)
			}
			if names[target] != "" {
				wanted = append(wanted, names[target])
			}
		}
		times := timeNames(c.ctx, wanted)
		c.post(func() { c.state.Health.NamesResolved(times) })
	}
}

// timeNames tries a slow name again, and keeps the better time.
func timeNames(ctx context.Context, names []string) map[string]time.Duration {
	once := func(name string) time.Duration {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		begin := time.Now()
		_, _ = net.DefaultResolver.LookupHost(ctx, name) // a name that fails shows as its node being down
		return time.Since(begin)
	}
	var mu sync.Mutex
	var all sync.WaitGroup
	times := map[string]time.Duration{}
	for _, name := range names {
		all.Go(func() {
			took := once(name)
			if took >= slowLookup {
				took = min(took, once(name))
			}
			mu.Lock()
			defer mu.Unlock()
			times[name] = took
		})
	}
	all.Wait()
	return times
}
