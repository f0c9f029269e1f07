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

var (
	offendingKey = text.NewPattern(`Offending \S+ key in (.+):\d+`)
	changedHost  = text.NewPattern(`(?i)host key for (\S+) has changed`)
	// progress matches the lines that ssh prints only because it was asked for detail.
	progress = text.NewPattern(`(?m)^(debug\d: |Authenticated |Transferred: |Bytes per second: |OpenSSH_|` + jumpFailed + `).*\n?`)
	// unknownProxy and proxyQuestion match the prompts of an ssh in a ProxyCommand.
	unknownProxy  = text.NewPattern(prompted + `The authenticity of host '([^ ']+)`)
	proxyQuestion = text.NewPattern(prompted + `(.*)`)
)

// hungUp is said of a server that closed the connection in the middle of a login, as sshd does when PAM refuses an account.
const hungUp = "the server hung up during the login, as it does when an account is barred there"

// diagnose reads what ssh printed before it failed.
func diagnose(t Target, stderr string, exit error) *Failure {
	if match := unknownProxy().FindStringSubmatch(stderr); match != nil {
		return unknownJumpKey(Target{Dest: sshdest.Dest{Host: match[1]}})
	} else if match := proxyQuestion().FindStringSubmatch(stderr); match != nil {
		return &Failure{NeedsLogin, "its ProxyCommand asks: " + text.Clip(strings.TrimSpace(match[1]), 200), "give that host your key"}
	}
	said, rest, atJump := strings.Cut(stderr, "\n"+jumpFailed) // ssh also echoes the ProxyCommand, which holds the marker
	name, _, _ := strings.Cut(rest, "\n")
	dest, err := sshdest.Parse(name)
	if !atJump || err != nil {
		return diagnoseHost(t, stderr, exit)
	}
	if _, cause, beyond := strings.Cut(said, "open failed: "); beyond { // the jump host is fine
		cause, _, _ = strings.Cut(cause, "\n")
		return diagnoseHost(t, "from its jump host "+dest.Host+": "+cause, exit)
	}
	failure := diagnoseHost(Target{Dest: dest}, said, exit)
	if failure.Problem == UnknownKey {
		return unknownJumpKey(Target{Dest: dest})
	} else if failure.Said != hungUp {
		failure.Said = "at its jump host " + dest.Host + ", " + failure.Said
	}
	return failure
}

func unknownJumpKey(jump Target) *Failure {
	return &Failure{NeedsLogin, "the host key of its jump host " + jump.Dest.Host + " is not known yet", "run `" + jump.SSHLine("ssh") + "` once and accept that key, then run `hecate add` for this node again"}
}

// diagnoseHost reads what one ssh printed.
func diagnoseHost(t Target, stderr string, exit error) *Failure {
	loggingIn := strings.LastIndex(stderr, "Authentications that can continue") > max(
		strings.LastIndex(stderr, "Authenticated to "), strings.LastIndex(stderr, "Authentication succeeded"))
	stderr = progress().ReplaceAllString(stderr, "")
	said := text.Clip(strings.TrimPrefix(text.LastLine(stderr), "ssh: "), 300)
	has := func(phrases ...string) bool {
		for line := range strings.Lines(stderr) {
			if slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(line, phrase) }) {
				said = text.Clip(strings.TrimPrefix(strings.TrimSpace(line), "ssh: "), 300)
				return true
			}
		}
		return false
	}
	const askAdministrator = "ask its administrator"
	switch {
	case errors.Is(exit, exec.ErrNotFound):
		return &Failure{Unreachable, "ssh is not installed here", "install the OpenSSH client; if it is there, `hecate stop` lets the coordinator start again with your PATH"}
	case has("REMOTE HOST IDENTIFICATION HAS CHANGED", "REVOKED HOST KEY"):
		return changedKey(t, stderr)
	case has("Host key verification failed"):
		return &Failure{Problem: UnknownKey, Said: "its host key is not known yet"}
	case has("System is booting up", "System is going down"): // pam_nologin
		return &Failure{Problem: Unreachable, Said: "it said: " + said}
	case has("Your account has expired"):
		return &Failure{AccountRefused, "your account there has expired", askAdministrator}
	case has("Password change required"):
		return &Failure{AccountRefused, "your password there has expired", "run `" + t.SSHLine("ssh") + "` to change it"}
	case has("Permission denied (", "Too many authentication failures"):
		return &Failure{NeedsLogin, "ssh said: " + said, "check that `" + t.SSHLine("ssh") + "` works without a prompt (`" + t.SSHLine("ssh-copy-id") + "` installs your key)"}
	case loggingIn && has("Connection closed by"):
		return &Failure{AccountRefused, hungUp, "see what `" + t.SSHLine("ssh") + "` says, and " + askAdministrator}
	case has("Could not resolve hostname", "Name or service not known"):
		return &Failure{Unreachable, "ssh said: " + said, "check the name, or use its address"}
	case has("Connection refused"):
		return &Failure{Unreachable, "ssh said: " + said, "start its SSH server (Remote Login, on macOS) or check the port"}
	case runtime.GOOS == "darwin" && has("No route to host"):
		return &Failure{Unreachable, "ssh said: " + said, "check that it is on and connected, and " + LocalNetworkCure}
	case has("timed out", "No route to host", "Network is unreachable"):
		return &Failure{Unreachable, "ssh said: " + said, "check that it is on and connected"}
	case has("is not recognized as"):
		return &Failure{Problem: NoAgent, Said: "it runs Windows, for which hecate has no agent"}
	case said == "":
		return &Failure{Problem: Unreachable, Said: cmp.Or(exit, errors.New("the connection closed")).Error()}
	}
	return &Failure{Problem: Unreachable, Said: "ssh said: " + said}
}

// LocalNetworkCure is for macOS 15 and later, where a program without this permission finds no route to the LAN.
const LocalNetworkCure = "allow hecate and your terminal under System Settings > Privacy & Security > Local Network"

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
