package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/host/wakeonlan"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/ssh"
)

// switchTimeout is the longest that a node's command may take.
const switchTimeout = 10 * time.Minute

// switcher turns nodes on and off.
type switcher struct {
	loop  *loop
	links *links
}

func (w switcher) register(s *wire.Server) { clientapi.SetPower.Answer(s, w.setPower) }

// start begins the chores that concern power. It runs in the loop.
func (w switcher) start(s *state.State, chores state.Chores) {
	for _, order := range chores.Switch {
		client := w.links.dialer.client
		w.loop.spawn(func() { w.carryOut(w.loop.ctx, order, client) })
	}
	for _, name := range chores.Redial {
		w.links.dropIfDown(name)
	}
	if chores.Redial != nil {
		w.links.reconcile(s)
	}
}

func (w switcher) carryOut(ctx context.Context, order state.Switch, client ssh.Client) {
	run := func(line string) (string, error) {
		env := []string{"HECATE_NODE=" + order.Node, "SSH_AUTH_SOCK=" + client.AuthSock}
		timeout := min(cmp.Or(order.Entry.StartWithin, switchTimeout), switchTimeout)
		return shellLine{line: line, env: env, timeout: timeout}.run(ctx)
	}
	// A node that nobody knows to be running would run on, so the intention goes to disk first.
	session, err := change(ctx, w.loop, func(*state.State) (*wire.Session, error) { return w.links.session(order.Node), nil })
	var outcome state.Switched
	switch {
	case !order.On:
		if session != nil {
			outcome.InUse, err = agentapi.Needed.Ask(ctx, session, wire.None{})
		}
		if outcome.InUse == "" && (session == nil || err == nil) {
			_, err = run(order.Entry.Stop)
		}
	case err == nil:
		outcome, err = turnOn(ctx, order, client, run)
	}
	if outcome.Error = errorText(err); ctx.Err() == nil { // otherwise the next coordinator repeats it
		slog.Info("switched a node", "node", order.Node, "on", order.On, "outcome", fmt.Sprintf("%+v", outcome))
		w.loop.post(func(s *state.State) { s.Power.Switched(order, outcome) })
	}
}

func turnOn(
	ctx context.Context, order state.Switch, client ssh.Client, run func(line string) (string, error),
) (outcome state.Switched, err error) {
	entry, target := order.Entry, order.Target
	if entry.Wake != "" {
		err = wakeonlan.Send(entry.Wake)
	}
	if err == nil && entry.Start != "" {
		_, err = run(entry.Start)
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(entry.StartWithin, switchTimeout))
	defer cancel()
	if err == nil && entry.Address != "" {
		err = untilReady(ctx, func() (err error) {
			outcome.Address, err = findAddress(ctx, entry.Address, run)
			return err
		})
		target.Address = outcome.Address
	}
	if err == nil && entry.TrustsNewDisk {
		err = untilReady(ctx, func() (err error) {
			outcome.NewKey, err = trustKey(ctx, client, target)
			return err
		})
	}
	return outcome, err
}

// untilReady repeats a step that fails while a machine boots. When ctx ends, it returns the last error before that.
func untilReady(ctx context.Context, step func() error) (last error) {
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		err := step()
		if last == nil || err == nil || ctx.Err() == nil {
			last = err
		}
		if err == nil || !sleep(ctx, pause) {
			return last
		}
	}
}

func findAddress(ctx context.Context, line string, run func(line string) (string, error)) (netip.Addr, error) {
	output, err := run(line)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("its address command failed: %w", err)
	}
	host := strings.TrimSpace(text.LastLine(output))
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("its address command printed %q, which is no address", text.Clip(host, 80))
	}
	return found[0].Unmap(), nil
}

// trustKey accepts the host key that a machine has now, and returns its fingerprint if that is new.
func trustKey(ctx context.Context, client ssh.Client, target ssh.Target) (string, error) {
	key, err := client.HostKey(ctx, target)
	if err != nil && ssh.AsFailure(err).Problem == ssh.ChangedKey {
		if err = client.Forget(ctx, target); err == nil {
			key, err = client.HostKey(ctx, target)
		}
	}
	if err == nil {
		err = client.Trust(key)
	}
	return key.Fingerprint, err
}

func (w switcher) setPower(ctx context.Context, r clientapi.PowerRequest) (none wire.None, err error) {
	if err := w.loop.awaitNodes(ctx); err != nil {
		return none, err
	}
	names, err := change(ctx, w.loop, func(s *state.State) ([]string, error) { return s.Power.Set(r) })
	failures := []error{err}
	for _, name := range names {
		var failure error
		err := w.loop.until(ctx, func(s *state.State) (over bool) {
			over, failure = s.Power.Outcome(name, r.On)
			return over
		})
		failures = append(failures, cmp.Or(err, failure))
	}
	return none, errors.Join(failures...)
}
