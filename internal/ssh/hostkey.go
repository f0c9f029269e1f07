package ssh

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"hecate/internal/host/statedir"
)

// HostKey is the key that a machine presents.
type HostKey struct {
	// Known is set if ssh already trusts it. The rest is then empty.
	Known       bool   `cbor:"Known"`
	Type        string `cbor:"Type"`
	Fingerprint string `cbor:"Fingerprint"`
	// Line is its entry for known_hosts.
	Line string `cbor:"Line"`
}

// noLogin makes ssh hang up after the key exchange, so that no login is tried.
var noLogin = []string{"PreferredAuthentications=none", "ControlPath=none"}

// HostKey fetches a machine's host key without logging in. A key that differs
// from the known one is a Failure.
func (s Client) HostKey(ctx context.Context, t Target) (HostKey, error) {
	found, err := s.settings(ctx, t)
	if err != nil {
		return HostKey{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*found.connectTimeout()+15*time.Second)
	defer cancel()
	switch failure := s.try(ctx, t, found, noLogin...); {
	case failure == nil || failure.Problem == NeedsLogin: // if that is a jump host's, the login asks about this key too
		return HostKey{Known: true}, nil
	case failure.Problem != UnknownKey:
		return HostKey{}, failure
	}
	scratch := s.Home.Socket("key-" + statedir.NewID())
	defer os.Remove(scratch)
	failure := s.try(ctx, t, found, append([]string{
		"StrictHostKeyChecking=accept-new", "HashKnownHosts=no", "UserKnownHostsFile=" + quotePath(scratch),
	}, noLogin...)...)
	recorded, _ := os.ReadFile(scratch)
	if key, ok := parseHostKey(string(recorded)); ok {
		return key, nil
	} else if failure != nil {
		return HostKey{}, failure
	}
	return HostKey{}, errors.New("ssh recorded no host key")
}

// try logs in and out again.
func (s Client) try(ctx context.Context, t Target, found settings, own ...string) *Failure {
	cmd, err := s.unattended(ctx, t, found, own, "exit")
	if err != nil {
		return AsFailure(err)
	}
	stderr := &transcript{}
	cmd.Stderr = stderr
	if err := cmd.Run(); err != nil {
		return diagnose(t, stderr.String(), err)
	}
	return nil
}

func parseHostKey(knownHosts string) (HostKey, bool) {
	line, _, _ := strings.Cut(knownHosts, "\n")
	fields := strings.Fields(line)
	if len(fields) < 3 {
		return HostKey{}, false
	}
	blob, err := base64.StdEncoding.DecodeString(fields[2])
	sum := sha256.Sum256(blob)
	return HostKey{Type: fields[1], Fingerprint: "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:]), Line: line}, err == nil
}

// editing orders changes to the known_hosts file.
var editing sync.Mutex

// Trust records a key that the operator has accepted.
func (s Client) Trust(key HostKey) error {
	if key.Known {
		return nil
	}
	return s.editKnownHosts(func(lines []string) []string { return append(lines, key.Line+"\n") })
}

// Forget drops the key that Trust recorded for a target, and ends its master connection.
func (s Client) Forget(ctx context.Context, t Target) error {
	s.Logout(ctx, t)
	found, err := s.settings(ctx, t)
	if err != nil {
		return err
	}
	return s.editKnownHosts(func(lines []string) []string {
		return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, found.keyName+" ") })
	})
}

func (s Client) editKnownHosts(edit func([]string) []string) error {
	editing.Lock()
	defer editing.Unlock()
	old, err := os.ReadFile(s.knownHosts())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return statedir.WriteFile(s.knownHosts(), []byte(strings.Join(edit(slices.Collect(strings.Lines(string(old)))), "")))
}
