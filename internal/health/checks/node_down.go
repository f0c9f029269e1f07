package checks

import (
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/ssh"
)

// nodeDown needs no grace period: a node is marked down only after several seconds of silence.
var nodeDown = Check{
	Code: "node-down", Area: SwarmArea, Scope: OnAnyNode,
	Hides:      []Code{allCodes},
	SharedNext: "check the queue machine's own network link and SSH login, then the switch and power that the nodes share",
	evaluate:   checkNodeDown,
}

func checkNodeDown(e *Evaluation) {
	f := e.Failure
	if f == nil || e.Power.Resting || f.Problem == ssh.ChangedKey || f.Problem == ssh.NoAgent {
		return
	}
	s := e.describeFailure()
	s.Severity = Critical
	s.Subject = string(f.Problem)
	s.Since = e.LastHeard
	if e.LastHeard.IsZero() {
		s.addEvidence("the node has never answered")
	} else {
		s.addEvidence("silent for %s, since %s", units.Age(e.Swarm.Now.Sub(e.LastHeard)), timeOfDay(e.LastHeard))
	}
	s.Evidence = append(s.Evidence, f.Said)
	if len(e.Jobs) > 0 {
		s.addEvidence("%s may still be running there", text.Count(len(e.Jobs), "job"))
	}
	if e.DrainedByOperator {
		s.Severity = Info
		s.Summary += " (drained)"
	}
	e.report(s)
}

// describeFailure returns the summary, cause, next step and command for the node's connection failure.
func (e *Evaluation) describeFailure() Symptom {
	switch e.Failure.Problem {
	case ssh.NeedsLogin:
		if server := e.Swarm.Server; server != "" {
			return Symptom{
				Summary: server + " cannot log in",
				Cause:   "the node does not accept the key of " + server + ", which holds the queue, or ssh asks for a password",
				Next:    "this command shows how to authorise that key; for a password, use `hecate login " + e.Name + "`",
				Command: "hecate add " + e.Name,
			}
		}
		return Symptom{
			Summary: "SSH needs an interactive login",
			Cause:   "ssh asks for a passphrase or a second factor, or the node does not accept your key",
			Next:    "log in and answer the prompts",
			Command: "hecate login " + e.Name,
		}
	case ssh.AccountRefused:
		return Symptom{
			Summary: "the SSH server refuses your account",
			Cause:   "the account has expired or is not allowed to log in",
			Next:    e.Failure.Advice + "; hecate has stopped connecting to the node",
			Command: "hecate login " + e.Name,
		}
	case ssh.UnknownKey:
		return Symptom{
			Summary: "the SSH host key is not trusted yet",
			Cause:   "the node is listed in routing.toml, but `hecate add` was never run for it",
			Next:    "verify the host key and accept it",
			Command: "hecate add " + e.Name,
		}
	case ssh.Duplicate:
		return Symptom{
			Summary: "duplicate of another node",
			Cause:   "one machine was added under two names, or its disk was cloned from another node",
			Next:    e.Failure.Advice,
			Command: "hecate nodes",
		}
	default:
		return Symptom{
			Summary: "cannot be reached",
			Cause:   "no answer over SSH; the machine may be off or asleep, or its network or sshd may be down",
			Next:    "check the machine's power and network cable; hecate keeps trying to reconnect",
			Command: e.Login,
		}
	}
}
