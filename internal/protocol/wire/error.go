package wire

import (
	"errors"
	"fmt"
	"time"
)

// Kind tells a caller what to do about an Error.
type Kind string

// The kinds of error.
const (
	Failed   Kind = "failed"    // any other error
	Invalid  Kind = "invalid"   // the request or a file is wrong; nothing was stored
	TryLater Kind = "try-later" // the same request may succeed later
	Away     Kind = "away"      // the queue cannot be reached at present; it has not seen the request
	Lacking  Kind = "lacking"   // the request needs content that the caller must upload first
	Refused  Kind = "refused"   // ssh cannot log in to the queue's machine without a prompt
	Rejected Kind = "rejected"  // the job could never run
	Ended    Kind = "ended"     // the request is for a running job, and the job has ended
)

// Error is an error that keeps its kind across a connection.
type Error struct {
	Kind    Kind   `cbor:"Kind"`
	Message string `cbor:"Message"`
	// UnknownNode is set if the request named a node that does not exist. It holds that name.
	UnknownNode string `cbor:"UnknownNode,omitempty"`
	// UnknownJob is set if a submission depends on a job that does not exist.
	UnknownJob bool `cbor:"UnknownJob,omitempty"`
	// MissingBuild is set if a node needs a build of hecate that the coordinator lacks. It holds the build's file name.
	MissingBuild string `cbor:"MissingBuild,omitempty"`
	// RetryAfter is how long to wait before repeating a request that failed with TryLater, or zero.
	RetryAfter time.Duration `cbor:"RetryAfter,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// Is reports whether err has an *Error of this kind in its chain.
func (k Kind) Is(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Kind == k
}

// Wrap is AsError with this kind. It returns nil for nil.
func (k Kind) Wrap(err error) error {
	if err == nil {
		return nil
	}
	e := AsError(err)
	e.Kind = k
	return e
}

// AsError converts err to an *Error with err's full message. The other fields come from an *Error in err's chain; if
// there is none, the kind is Failed.
func AsError(err error) *Error {
	e := Error{Kind: Failed}
	if known, ok := errors.AsType[*Error](err); ok {
		e = *known
	}
	e.Message = err.Error()
	return &e
}
