package ssh

import (
	"errors"
	"strings"
)

// Problem classifies a failure to reach an agent.
type Problem string

// After AccountRefused, NeedsLogin, UnknownKey or ChangedKey, the node is not dialled again until the user acts.
const (
	// Unreachable covers network errors and other failures that may be temporary.
	Unreachable Problem = "unreachable"
	// AccountRefused means that the server rejects the account itself, for example because it has expired.
	AccountRefused Problem = "account-refused"
	// NeedsLogin means that ssh cannot authenticate without a prompt.
	NeedsLogin Problem = "needs-login"
	// UnknownKey means that the host key has not been accepted yet.
	UnknownKey Problem = "unknown-key"
	// ChangedKey means that the host key differs from the recorded one, or is revoked.
	ChangedKey Problem = "changed-key"
	// Duplicate means that the machine is already in the swarm under another name.
	Duplicate Problem = "duplicate"
	// NoAgent means that the login works, but no available build of hecate runs on the machine.
	NoAgent Problem = "no-agent"
)

// Failure is an error that says why an agent could not be reached.
type Failure struct {
	Problem Problem
	// Said is the cause, quoted from ssh where ssh gave one.
	Said string
	// Advice is what the user should try, or empty.
	Advice string

	// MissingBuild is the file name of the build that would cure NoAgent, or empty.
	MissingBuild string
	// hungUp is set if the server closed the connection during authentication.
	hungUp bool
}

func (f *Failure) Error() string {
	if f.Advice == "" {
		return f.Said
	}
	return strings.TrimSuffix(f.Said, ".") + "; " + f.Advice
}

// AsFailure returns the *Failure in err's chain. Any other error becomes an Unreachable failure.
func AsFailure(err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	return &Failure{Problem: Unreachable, Said: err.Error()}
}
