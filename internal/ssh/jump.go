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

// ssh does not pass its options, such as BatchMode, to the ssh that it starts for a ProxyJump. With no terminal, that
// second ssh would send an empty password three times, which can lock the account. So hecate replaces ProxyJump with
// an equivalent ProxyCommand that has the right options.

const (
	// jumpFailedMarker starts a line of stderr that names a jump host whose ssh has failed. The line follows the
	// output of that ssh.
	jumpFailedMarker = "hecate-jump-failed: "
	// promptMarker starts a line of stderr that holds a prompt from an ssh in the user's own ProxyCommand.
	promptMarker = "hecate-prompted: "
	// maxJumps limits a chain of jump hosts, so that a loop in the configuration is detected.
	maxJumps = 8
)

// jumpOption returns a ProxyCommand option that connects through jumps, in order, and never prompts. depth counts the
// jump hosts between the last of jumps and the target.
func (s Client) jumpOption(ctx context.Context, jumps []string, depth int) (string, error) {
	last, earlier := jumps[len(jumps)-1], jumps[:len(jumps)-1]
	dest, err := sshdest.Parse(last)
	if err != nil {
		return "", fmt.Errorf("its jump host: %w", err)
	}
	if depth >= maxJumps {
		return "", fmt.Errorf("its ProxyJump settings form a loop, or have over %d hosts", maxJumps)
	}
	config, err := s.readConfig(ctx, Target{Dest: dest})
	if err != nil {
		return "", err
	}
	if len(earlier) > 0 {
		config.jumps = earlier
		config.proxied = true
	}
	options := slices.Concat(neverPrompt, keepAlive, []string{config.timeoutOption(), s.jumpKnownHostsOption(config)})
	if len(config.jumps) > 0 {
		proxy, err := s.jumpOption(ctx, config.jumps, depth+1)
		if err != nil {
			return "", err
		}
		options = append(options, proxy)
	}
	return proxyCommandOption(dest, options), nil
}

// proxyCommandOption returns a ProxyCommand option that runs `ssh -W` on jump, and prints jumpFailedMarker on failure.
func proxyCommandOption(jump sshdest.Dest, options []string) string {
	// The arguments hold the ProxyCommand of the hop before, so they are quoted only once: each quoting multiplies
	// their length.
	const script = `/bin/sh -c 'ssh -W "$@" || echo "$0" >&2' `
	var quoted string
	for _, argument := range arguments(jump, options) {
		quoted += " " + text.Quote(argument)
	}
	escape := strings.NewReplacer("%", "%%").Replace
	return "ProxyCommand=" + script + escape(text.Quote(jumpFailedMarker+jump.String())) + " '[%h]:%p'" + escape(quoted)
}

// jumpKnownHostsOption makes the ssh for a jump host read hecate's known_hosts too, since a jump host may also be a
// node. The file is added to the global ones, which ssh never writes to. ssh expands no % in this option.
func (s Client) jumpKnownHostsOption(config hostConfig) string {
	own := `"` + strings.ReplaceAll(s.knownHosts(), `"`, `\"`) + `"`
	return "GlobalKnownHostsFile=" + strings.Join(append([]string{own}, config.globalKnownHosts...), " ")
}

// askpassScript prints the prompt and kills the ssh that asked, before that ssh can send an empty password. A prompt
// of type "none" is only a notice to touch a security key, so ssh is left running.
const askpassScript = `#!/bin/sh
[ "$SSH_ASKPASS_PROMPT" = none ] && exit
printf '` + promptMarker + `%s\n' "$1" >&2
kill "$PPID"
exit 1
`

// noPasswordEnv installs askpassScript, and returns env changed so that no ssh in a ProxyCommand can try a password.
func (s Client) noPasswordEnv(env environ.Env) (environ.Env, error) {
	path := s.Home.Path("askpass")
	if old, _ := os.ReadFile(path); string(old) != askpassScript {
		if err := statedir.Replace(path, strings.NewReader(askpassScript), 0o700); err != nil {
			return nil, err
		}
	}
	// ssh runs a ProxyCommand with $SHELL, and other shells have different quoting rules.
	if shell := filepath.Base(env.Get("SHELL")); shell != "bash" && shell != "zsh" {
		env = env.With("SHELL=/bin/sh")
	}
	display := cmp.Or(env.Get("DISPLAY"), "none") // ssh uses SSH_ASKPASS only if DISPLAY is set
	return env.Without("SSH_ASKPASS_REQUIRE").With("SSH_ASKPASS="+path, "DISPLAY="+display), nil
}
