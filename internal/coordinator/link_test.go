package coordinator

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/ssh"
)

func TestBackoff(t *testing.T) {
	for _, c := range []struct {
		problem    ssh.Problem
		failures   int
		failingFor time.Duration
		longest    time.Duration // jitter takes off up to half
	}{
		{ssh.Unreachable, 1, 0, firstBackoff},
		{ssh.Unreachable, 2, time.Second, 2 * firstBackoff},
		{ssh.Unreachable, 1000, time.Hour, maxBackoff},
		{ssh.Unreachable, 1000, time.Hour + 1, time.Minute},
		{ssh.Duplicate, 1, 0, time.Minute},
		{ssh.NoAgent, 1, 2 * time.Hour, 5 * time.Minute},
		{ssh.NeedsLogin, 1, 0, 0},
		{ssh.AccountRefused, 1, 0, 0},
		{ssh.UnknownKey, 1, 0, 0},
		{ssh.ChangedKey, 1, 2 * time.Hour, 0},
	} {
		for range 100 {
			if got := backoff(c.problem, c.failures, c.failingFor); got < c.longest/2 || got > c.longest {
				t.Fatalf("%+v: got %s", c, got)
			}
		}
	}
}

func TestANewAddressNeverRepeatsARefusedLogin(t *testing.T) {
	for problem, redials := range map[ssh.Problem]int{
		ssh.Unreachable: 1, ssh.ChangedKey: 1, ssh.NeedsLogin: 0, ssh.AccountRefused: 0,
	} {
		l := &link{problem: problem, dialNow: make(chan struct{}, 1)}
		l.setDial(state.Dial{Hint: netip.MustParseAddr("192.0.2.1")})
		expect(t, string(problem), len(l.dialNow), redials)
	}
}

func TestTheOrderOfAddresses(t *testing.T) {
	last, hint, name := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2"), netip.Addr{}
	for _, c := range []struct {
		last, hint netip.Addr
		hintFirst  bool
		want       []netip.Addr
	}{
		{want: []netip.Addr{name}},
		{last: last, hintFirst: true, want: []netip.Addr{last, name}},
		{hint: hint, want: []netip.Addr{name, hint}},
		{last: last, hint: hint, want: []netip.Addr{last, hint, name}},
		{last: last, hint: hint, hintFirst: true, want: []netip.Addr{hint, last, name}},
	} {
		plan := dialPlan{Dial: state.Dial{Target: ssh.Target{Address: c.last}, Hint: c.hint}, hintFirst: c.hintFirst}
		expect(t, fmt.Sprintf("%+v", c), fmt.Sprint(plan.addresses()), fmt.Sprint(c.want))
	}
}
