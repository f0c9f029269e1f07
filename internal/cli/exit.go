package cli

import (
	"strconv"
	"syscall"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

// Exit is an error that only sets the exit status. Anything that the user needs to know has been printed already.
type Exit int

func (e Exit) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// Exit statuses for outcomes that the job's own exit code cannot express.
const (
	ExitRejected    Exit = 69
	ExitUndelivered Exit = 74 // the job succeeded, but its results could not be delivered
	ExitTryLater    Exit = 75
	ExitTimeout     Exit = 124
	ExitLost        Exit = 125
	ExitCancelled   Exit = 130
)

// signalExit returns the status that a shell reports for a process that was killed by a signal.
func signalExit(s syscall.Signal) Exit { return Exit(128 + s) }

// decisionExit returns ExitRejected if the router rejected the job, and nil otherwise.
func decisionExit(d route.Decision) error {
	if d.Action == route.Reject {
		return ExitRejected
	}
	return nil
}

// jobExit returns the exit status for a job that has ended, or nil if the job succeeded.
func jobExit(j clientapi.Job) error {
	switch j.State {
	case job.Done:
		if j.ResultsWaiting && j.Recipient == nil { // results that wait for another machine are no failure
			return ExitUndelivered
		}
		return nil
	case job.Rejected:
		return ExitRejected
	case job.Expired:
		return ExitTryLater
	case job.Timeout:
		return ExitTimeout
	case job.Lost:
		return ExitLost
	case job.Cancelled:
		return ExitCancelled
	default:
		if j.ExitCode == nil || *j.ExitCode < 1 || *j.ExitCode > 255 {
			return Exit(1)
		}
		return Exit(*j.ExitCode)
	}
}
