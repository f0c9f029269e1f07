package checks

import (
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/ssh"
)

// It has no grace of its own: a node is down only after seconds of silence.
var nodeDown = Check{
	Code: "node-down", Area: Fleet, Scope: OnAnyNode, Hides: []Code{everything},
	Shared: "check this machine's own link and login, then the switch and the power that they share",
	judge: func(e *Exam) {
		f := e.Failure
		if f == nil || f.Problem == ssh.ChangedKey || f.Problem == ssh.NoAgent {
			return
		}
		s := Symptom{
			Severity: Critical, Subject: string(f.Problem), Summary: "it cannot be reached", Since: e.LastHeard, Evidence: []string{"it has never answered", f.Said},
			Cause: "it is off or asleep, or its network or SSH server is", Next: "check its power and its cable; hecate keeps trying", Command: e.Login,
		}
		if !e.LastHeard.IsZero() {
			s.Evidence[0] = "silent for " + units.Age(e.Swarm.Now.Sub(e.LastHeard)) + ", since " + e.LastHeard.Local().Format(time.TimeOnly)
		}
		if len(e.Jobs) > 0 {
			s.Evidence = append(s.Evidence, text.Count(len(e.Jobs), "job")+" may still be running there")
		}
		switch f.Problem {
		case ssh.NeedsLogin:
			s.Summary, s.Cause, s.Next, s.Command = "it needs a person to log in", "a passphrase, a second factor, or a key that it does not accept", "answer its prompts", "hecate login "+e.Name
		case ssh.AccountRefused:
			s.Summary, s.Cause, s.Next, s.Command = "it refuses your account", "the account has expired or is barred", f.Advice+"; hecate has stopped dialling", "hecate login "+e.Name
		case ssh.UnknownKey:
			s.Summary, s.Cause, s.Next, s.Command = "its host key is not trusted yet", "it is in the table, and was never added", "compare its key and accept it", "hecate add "+e.Name
		case ssh.Duplicate:
			s.Summary, s.Cause, s.Next, s.Command = "it is another node's twin", "one machine under two names, or a cloned disk", f.Advice, "hecate nodes"
		default:
		}
		if e.Resting {
			s.Severity, s.Summary = Info, s.Summary+", and is drained"
		}
		e.report(s)
	},
}
