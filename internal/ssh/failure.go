package ssh

import (
	"errors"
	"fmt"
	"strings"
	"sync"
)

// Problem is the kind of a failure to reach an agent.
type Problem string

// The problems.
const (
	// Unreachable may pass by itself, so dialling goes on.
	Unreachable Problem = "unreachable"
	// NeedsLogin, AccountRefused, UnknownKey and ChangedKey need a person, so dialling stops.
	AccountRefused Problem = "account-refused"
	NeedsLogin     Problem = "needs-login"
	UnknownKey     Problem = "unknown-key"
	ChangedKey     Problem = "changed-key"
	// Duplicate means that it is already in the swarm under another name.
	Duplicate Problem = "duplicate"
	// NoAgent means that the login works, but that no build of hecate runs there.
	NoAgent Problem = "no-agent"
)

// Failure is why an agent could not be reached.
type Failure struct {
	Problem Problem
	// Said is ssh's own words, or hecate's where ssh had none.
	Said string
	// Advice is what to try, or empty.
	Advice string
}

func (f *Failure) Error() string {
	if f.Advice == "" {
		return f.Said
	}
	return strings.TrimSuffix(f.Said, ".") + "; " + f.Advice
}

// AsFailure returns err as a Failure, of the kind that may pass unless it says otherwise.
func AsFailure(err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	return &Failure{Problem: Unreachable, Said: err.Error()}
}

// SSHLine returns how a person would run an ssh tool against the target.
func (t Target) SSHLine(tool string) string {
	dest := t.Dest
	if dest.Port != 0 {
		tool, dest.Port = fmt.Sprintf("%s -p %d", tool, dest.Port), 0
	}
	if t.Address.IsValid() {
		dest.Host = t.Address.String()
	}
	return tool + " " + dest.String()
}

// transcript keeps the end of what ssh prints.
type transcript struct {
	mu   sync.Mutex
	tail []byte
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tail = append(t.tail, p...)
	t.tail = t.tail[max(0, len(t.tail)-32<<10):]
	return len(p), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ReplaceAll(string(t.tail), "\r", "")
}
