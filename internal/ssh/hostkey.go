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
	// Known is set if ssh already trusts the key. The other fields are then empty.
	Known       bool   `cbor:"Known"`
	Type        string `cbor:"Type"`
	Fingerprint string `cbor:"Fingerprint"`
	// Line is the key's entry for known_hosts.
	Line string `cbor:"Line"`
}

// noLogin makes ssh disconnect after the key exchange, without trying to authenticate.
var noLogin = []string{"PreferredAuthentications=none", "ControlPath=none"}

// HostKey fetches a machine's host key without logging in. It returns a *Failure if the key differs from the known one.
func (s Client) HostKey(ctx context.Context, t Target) (HostKey, error) {
	config, err := s.readConfig(ctx, t)
	if err != nil {
		return HostKey{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*config.connectTimeout()+15*time.Second)
	defer cancel()
	failure := s.probe(ctx, t, config, noLogin...)
	switch {
	case failure == nil || failure.Problem == NeedsLogin:
		// If a jump host needs the login, the target's key was not checked. `hecate login` will ask about it.
		return HostKey{Known: true}, nil
	case failure.Problem == UnknownKey:
		return s.fetchUnknownKey(ctx, t, config)
	}
	return HostKey{}, failure
}

// fetchUnknownKey lets ssh record the target's key in a temporary file, and reads it from there.
func (s Client) fetchUnknownKey(ctx context.Context, t Target, config hostConfig) (HostKey, error) {
	scratch := s.Home.Socket("key-" + statedir.NewID())
	defer os.Remove(scratch)
	record := []string{
		"StrictHostKeyChecking=accept-new", "HashKnownHosts=no", "UserKnownHostsFile=" + quotePath(scratch),
	}
	failure := s.probe(ctx, t, config, slices.Concat(record, noLogin)...)
	recorded, _ := os.ReadFile(scratch)
	if key, ok := parseHostKey(string(recorded)); ok {
		return key, nil
	}
	if failure != nil {
		return HostKey{}, failure
	}
	return HostKey{}, errors.New("ssh recorded no host key")
}

// probe logs in and exits at once. It returns nil if that worked.
func (s Client) probe(ctx context.Context, t Target, config hostConfig, overrides ...string) *Failure {
	cmd, err := s.batchCommand(ctx, t, config, overrides, "exit")
	if err != nil {
		return AsFailure(err)
	}
	var stderr tailBuffer
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return diagnose(t, stderr.String(), err)
	}
	return nil
}

// parseHostKey parses the first line of a known_hosts file.
func parseHostKey(knownHosts string) (HostKey, bool) {
	line, _, _ := strings.Cut(knownHosts, "\n")
	fields := strings.Fields(line)
	if len(fields) < 3 {
		return HostKey{}, false
	}
	blob, err := base64.StdEncoding.DecodeString(fields[2])
	if err != nil {
		return HostKey{}, false
	}
	sum := sha256.Sum256(blob)
	fingerprint := "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])
	return HostKey{Type: fields[1], Fingerprint: fingerprint, Line: line}, true
}

// Trust records a key that the user has accepted.
func (s Client) Trust(key HostKey) error {
	if key.Known {
		return nil
	}
	return s.editKnownHosts(func(lines []string) []string { return append(lines, key.Line+"\n") })
}

// Forget removes the key that Trust recorded for a target, and ends the target's master connection.
func (s Client) Forget(ctx context.Context, t Target) error {
	s.Logout(ctx, t)
	config, err := s.readConfig(ctx, t)
	if err != nil {
		return err
	}
	return s.editKnownHosts(func(lines []string) []string {
		return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, config.keyName+" ") })
	})
}

// knownHosts returns the path of hecate's own known_hosts file. hecate never writes to ~/.ssh.
func (s Client) knownHosts() string { return s.Home.Path("known_hosts") }

// knownHostsMu serialises editKnownHosts.
var knownHostsMu sync.Mutex

func (s Client) editKnownHosts(edit func(lines []string) []string) error {
	knownHostsMu.Lock()
	defer knownHostsMu.Unlock()
	old, err := os.ReadFile(s.knownHosts())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	lines := edit(slices.Collect(strings.Lines(string(old))))
	return statedir.WriteFile(s.knownHosts(), []byte(strings.Join(lines, "")))
}
