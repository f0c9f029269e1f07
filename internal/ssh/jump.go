package ssh

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
	"hecate/internal/ssh/sshdest"
)

// ssh passes none of its options to the ssh that it starts for a jump host. Having no terminal, that one would
// answer a prompt for a password with an empty one, three times, and lock the account. So hecate starts the jumps itself.

const (
	// jumpFailed precedes the name of a jump host, in a line that follows what its ssh said.
	jumpFailed = "hecate-jump-failed: "
	// prompted precedes what an ssh in the user's own ProxyCommand wanted to ask.
	prompted = "hecate-prompted: "
	// mostJumps ends a loop in the configuration.
	mostJumps = 8
)

// jumpOption returns a ProxyCommand that goes through jumps, the last of which is next to the target, and never prompts.
func (s Client) jumpOption(ctx context.Context, jumps []string, depth int) (string, error) {
	last, earlier := jumps[len(jumps)-1], jumps[:len(jumps)-1]
	dest, err := sshdest.Parse(last)
	if err != nil {
		return "", fmt.Errorf("its jump host: %w", err)
	} else if depth >= mostJumps {
		return "", fmt.Errorf("its ProxyJump settings form a loop, or have over %d hosts", mostJumps)
	}
	found, err := s.settings(ctx, Target{Dest: dest})
	if err != nil {
		return "", err
	} else if len(earlier) > 0 {
		found.jumps, found.proxied = earlier, true
	}
	options := slices.Concat(neverPrompt, keepAlive, []string{found.timeoutOption(), s.jumpKnownHostsOption(found)})
	if len(found.jumps) > 0 {
		option, err := s.jumpOption(ctx, found.jumps, depth+1)
		if err != nil {
			return "", err
		}
		options = append(options, option)
	}
	script := `ssh -W "$1"`
	for _, argument := range arguments(dest, options) {
		script += " " + text.Quote(argument)
	}
	script += " || echo " + text.Quote(jumpFailed+dest.String()) + " >&2"
	return "ProxyCommand=/bin/sh -c " + strings.ReplaceAll(text.Quote(script), "%", "%%") + " sh '[%h]:%p'", nil
}

// jumpKnownHostsOption makes the ssh for a jump host read hecate's known_hosts too, since a jump host may also be a
// node. The file is added to the global ones, which ssh never writes to. ssh expands no % in this option.
func (s Client) jumpKnownHostsOption(found settings) string {
	option := `GlobalKnownHostsFile="` + strings.ReplaceAll(s.knownHosts(), `"`, `\"`) + `"`
	for _, file := range found.globalKnownHosts {
		if file != "none" {
			option += " " + file
		}
	}
	return option
}

// askpass ends the ssh that runs it, before that can send an empty password. "none" is only a notice to touch a security key.
const askpass = `#!/bin/sh
[ "$SSH_ASKPASS_PROMPT" = none ] && exit
printf '` + prompted + `%s\n' "$1" >&2
kill "$PPID"
exit 1
`

// guardProxy returns the environment in which no ssh that a ProxyCommand starts can try a password.
func (s Client) guardProxy(env environ.Env) (environ.Env, error) {
	path := s.Home.Path("askpass")
	if old, _ := os.ReadFile(path); string(old) != askpass {
		if err := statedir.Replace(path, strings.NewReader(askpass), 0o700); err != nil {
			return nil, err
		}
	}
	if shell := filepath.Base(env.Get("SHELL")); shell != "bash" && shell != "zsh" { // it runs the ProxyCommand, and others quote differently
		env = env.With("SHELL=/bin/sh")
	}
	return env.Without("SSH_ASKPASS_REQUIRE").With("SSH_ASKPASS="+path, "DISPLAY="+cmp.Or(env.Get("DISPLAY"), "none")), nil
}
