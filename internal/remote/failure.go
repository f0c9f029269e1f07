package remote

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"

	"hecate/internal/text"
)

// Problem is the kind of a failure to reach an agent.
type Problem string

// The problems.
const (
	// Unreachable may pass by itself, so dialling goes on.
	Unreachable Problem = "unreachable"
	// NeedsLogin, UnknownKey and ChangedKey need a person, so dialling stops.
	NeedsLogin Problem = "needs-login"
	UnknownKey Problem = "unknown-key"
	ChangedKey Problem = "changed-key"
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

var (
	offendingKey = text.NewPattern(`Offending \S+ key in (.+):\d+`)
	changedHost  = text.NewPattern(`(?i)host key for (\S+) has changed`)
)

// diagnose reads what ssh printed before it failed.
func diagnose(t Target, stderr string, exit error) *Failure {
	said := text.Clip(strings.TrimPrefix(text.LastLine(stderr), "ssh: "), 300)
	has := func(phrases ...string) bool {
		for line := range strings.Lines(stderr) {
			for _, phrase := range phrases {
				if strings.Contains(line, phrase) {
					said = text.Clip(strings.TrimPrefix(strings.TrimSpace(line), "ssh: "), 300)
					return true
				}
			}
		}
		return false
	}
	switch {
	case errors.Is(exit, exec.ErrNotFound):
		return &Failure{Unreachable, "ssh is not installed here", "install the OpenSSH client; if it is there, `hecate stop` lets the coordinator start again with your PATH"}
	case has("REMOTE HOST IDENTIFICATION HAS CHANGED", "REVOKED HOST KEY"):
		return changedKey(t, stderr)
	case has("Host key verification failed"):
		return &Failure{Problem: UnknownKey, Said: "its host key is not known yet"}
	case has("Permission denied (", "Too many authentication failures"):
		return &Failure{NeedsLogin, "ssh said: " + said, "check that `" + t.SSHLine("ssh") + "` works without a prompt (`" + t.SSHLine("ssh-copy-id") + "` installs your key)"}
	case has("Could not resolve hostname"):
		return &Failure{Unreachable, "ssh said: " + said, "check the name, or use its address"}
	case has("Connection refused"):
		return &Failure{Unreachable, "ssh said: " + said, "start its SSH server (Remote Login, on macOS) or check the port"}
	case has("timed out", "No route to host", "Network is unreachable"):
		return &Failure{Unreachable, "ssh said: " + said, "check that it is on and connected"}
	case has("is not recognized as"):
		return &Failure{Problem: NoAgent, Said: "it runs Windows, for which hecate has no agent"}
	case said == "":
		return &Failure{Problem: Unreachable, Said: cmp.Or(exit, errors.New("the connection closed")).Error()}
	}
	return &Failure{Problem: Unreachable, Said: "ssh said: " + said}
}

func changedKey(t Target, stderr string) *Failure {
	host, file := t.Dest.Host, ""
	if match := changedHost().FindStringSubmatch(stderr); match != nil {
		host = match[1]
	}
	if match := offendingKey().FindStringSubmatch(stderr); match != nil {
		file = " -f " + text.Quote(match[1])
	}
	return &Failure{ChangedKey, "its host key has changed, so it may be another machine",
		fmt.Sprintf("if you know why, run `ssh-keygen -R %s%s` and add it again", text.Quote(host), file)}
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
	t.tail = t.tail[max(0, len(t.tail)-8<<10):]
	return len(p), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ReplaceAll(string(t.tail), "\r", "")
}
