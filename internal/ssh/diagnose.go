package ssh

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"hecate/internal/render/text"
	"hecate/internal/ssh/sshdest"
)

// LocalNetworkCure is advice for macOS 15 and later, where a program without this permission has no route to the LAN.
const LocalNetworkCure = "allow hecate and your terminal under System Settings > Privacy & Security > Local Network"

var (
	offendingKey = text.NewPattern(`Offending \S+ key in (.+):\d+`)
	changedHost  = text.NewPattern(`(?i)host key for (\S+) has changed`)
	// debugLine matches the lines that ssh prints only because of LogLevel, and hecate's own marker.
	debugLine = text.NewPattern(
		`(?m)^(debug\d: |Authenticated |Transferred: |Bytes per second: |OpenSSH_|` + jumpFailedMarker + `).*\n?`)
	// proxyKeyPrompt and proxyPrompt match the prompts of an ssh in the user's ProxyCommand.
	proxyKeyPrompt = text.NewPattern(promptMarker + `The authenticity of host '([^ ']+)`)
	proxyPrompt    = text.NewPattern(promptMarker + `(.*)`)
)

// diagnose works out from ssh's stderr and exit error why it failed, and on which hop.
func diagnose(t Target, stderr string, exit error) *Failure {
	if match := proxyKeyPrompt().FindStringSubmatch(stderr); match != nil {
		return unknownJumpKey(Target{Dest: sshdest.Dest{Host: match[1]}})
	}
	if match := proxyPrompt().FindStringSubmatch(stderr); match != nil {
		prompt := text.Clip(strings.TrimSpace(match[1]), 200)
		return &Failure{Problem: NeedsLogin, Said: "its ProxyCommand asks: " + prompt, Advice: "give that host your key"}
	}
	// The marker counts only at the start of a line, because ssh also logs the ProxyCommand that contains it.
	jumpStderr, rest, jumpFailed := strings.Cut(stderr, "\n"+jumpFailedMarker)
	name, _, _ := strings.Cut(rest, "\n")
	dest, err := sshdest.Parse(name)
	if !jumpFailed || err != nil {
		return diagnoseHost(t, stderr, exit)
	}
	return diagnoseJump(t, Target{Dest: dest}, jumpStderr, exit)
}

// diagnoseJump is diagnose for the case where the ssh for a jump host has failed.
func diagnoseJump(t, jump Target, stderr string, exit error) *Failure {
	if _, cause, found := strings.Cut(stderr, "open failed: "); found {
		// The login to the jump host worked, but the jump host could not connect to the next hop.
		cause, _, _ = strings.Cut(cause, "\n")
		return diagnoseHost(t, "from its jump host "+jump.Dest.Host+": "+cause, exit)
	}
	failure := diagnoseHost(jump, stderr, exit)
	if failure.Problem == UnknownKey {
		return unknownJumpKey(jump)
	}
	if !failure.hungUp {
		failure.Said = "at its jump host " + jump.Dest.Host + ", " + failure.Said
	}
	return failure
}

func unknownJumpKey(jump Target) *Failure {
	return &Failure{
		Problem: NeedsLogin,
		Said:    "the host key of its jump host " + jump.Dest.Host + " is not known yet",
		Advice:  "run `" + jump.SSHLine("ssh") + "` once and accept that key, then run `hecate add` for this node again",
	}
}

// sshOutput is the stderr of one ssh, without the debug lines.
type sshOutput struct {
	text string
	// line is the line to quote to the user: the latest match of the method `has`, or else the last line.
	line string
}

// has reports whether a line contains one of the phrases, and if so sets o.line to the first such line.
func (o *sshOutput) has(phrases ...string) bool {
	for line := range strings.Lines(o.text) {
		if slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(line, phrase) }) {
			o.line = quotable(strings.TrimSpace(line))
			return true
		}
	}
	return false
}

func quotable(line string) string { return text.Clip(strings.TrimPrefix(line, "ssh: "), 300) }

// diagnoseHost is diagnose for the stderr of a single ssh.
func diagnoseHost(t Target, stderr string, exit error) *Failure {
	if errors.Is(exit, exec.ErrNotFound) {
		return &Failure{
			Problem: Unreachable,
			Said:    "ssh is not installed here",
			Advice: "install the OpenSSH client; if it is there, " +
				"`hecate stop` lets the coordinator start again with your PATH",
		}
	}
	out := &sshOutput{text: debugLine().ReplaceAllString(stderr, "")}
	out.line = quotable(text.LastLine(out.text))
	if failure := diagnoseLogin(t, out, wasAuthenticating(stderr)); failure != nil {
		return failure
	}
	return diagnoseConnection(out, exit)
}

// wasAuthenticating reports whether ssh's debug output ends in the middle of authentication.
func wasAuthenticating(stderr string) bool {
	last := func(phrase string) int { return strings.LastIndex(stderr, phrase) }
	return last("Authentications that can continue") > max(last("Authenticated to "), last("Authentication succeeded"))
}

// diagnoseLogin recognises failures of the host key check and of authentication. It returns nil for any other.
func diagnoseLogin(t Target, out *sshOutput, authenticating bool) *Failure {
	sshLine := "`" + t.SSHLine("ssh") + "`"
	switch {
	case out.has("REMOTE HOST IDENTIFICATION HAS CHANGED", "REVOKED HOST KEY"):
		return changedKey(t, out.text)
	case out.has("Host key verification failed"):
		return &Failure{Problem: UnknownKey, Said: "its host key is not known yet"}
	case out.has("System is booting up", "System is going down"): // pam_nologin
		return &Failure{Problem: Unreachable, Said: "it said: " + out.line}
	case out.has("Your account has expired"):
		return &Failure{Problem: AccountRefused, Said: "your account there has expired", Advice: "ask its administrator"}
	case out.has("Password change required"):
		return &Failure{
			Problem: AccountRefused,
			Said:    "your password there has expired",
			Advice:  "run " + sshLine + " to change it",
		}
	case out.has("Permission denied (", "Too many authentication failures"):
		return &Failure{
			Problem: NeedsLogin,
			Said:    "ssh said: " + out.line,
			Advice: "check that " + sshLine + " works without a prompt " +
				"(`" + t.SSHLine("ssh-copy-id") + "` installs your key)",
		}
	case authenticating && out.has("Connection closed by"): // sshd does this when PAM refuses an account
		return &Failure{
			Problem: AccountRefused,
			Said:    "the server hung up during the login, as it does when an account is barred there",
			Advice:  "see what " + sshLine + " says, and ask its administrator",
			hungUp:  true,
		}
	}
	return nil
}

// diagnoseConnection handles every failure that diagnoseLogin does not recognise.
func diagnoseConnection(out *sshOutput, exit error) *Failure {
	var advice string
	switch {
	case out.has("Could not resolve hostname", "Name or service not known"):
		advice = "check the name, or use its address"
	case out.has("Connection refused"):
		advice = "start its SSH server (Remote Login, on macOS) or check the port"
	case runtime.GOOS == "darwin" && out.has("No route to host"):
		advice = "check that it is on and connected, and " + LocalNetworkCure
	case out.has("timed out", "No route to host", "Network is unreachable"):
		advice = "check that it is on and connected"
	case out.has("is not recognized as"): // cmd.exe and PowerShell have no exec
		return unsupportedSystem("Windows")
	case out.line == "":
		return &Failure{Problem: Unreachable, Said: cmp.Or(exit, errors.New("the connection closed")).Error()}
	}
	return &Failure{Problem: Unreachable, Said: "ssh said: " + out.line, Advice: advice}
}

func unsupportedSystem(name string) *Failure {
	return &Failure{Problem: NoAgent, Said: "it runs " + name + ", for which hecate has no agent"}
}

func changedKey(t Target, stderr string) *Failure {
	host := t.Dest.Host
	if match := changedHost().FindStringSubmatch(stderr); match != nil {
		host = match[1]
	}
	command := "ssh-keygen -R " + text.Quote(host)
	if match := offendingKey().FindStringSubmatch(stderr); match != nil {
		command += " -f " + text.Quote(match[1])
	}
	return &Failure{
		Problem: ChangedKey,
		Said:    "its host key has changed, so it may be another machine",
		Advice:  fmt.Sprintf("if you know why, run `%s` and add it again", command),
	}
}
