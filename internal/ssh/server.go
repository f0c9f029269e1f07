package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh/sshdest"
)

// This file reaches a server: a machine that holds the queue. Its hecate is run through the hidden command `here`,
// which selects the newest hecate there and that machine's own queue.

// ConnectQueue is like Connect, but returns a session with the target's coordinator, which it starts if necessary.
func (s Client) ConnectQueue(ctx context.Context, t Target, progress func(string)) (*wire.Session, error) {
	return s.connect(ctx, t, asServer, "here pipe --queue", progress)
}

// Run runs a hecate command on a server, and returns the lines that it printed.
func (s Client) Run(ctx context.Context, t Target, args ...string) (lines []string, err error) {
	const script = `said=$(%s here %s 2>&1 </dev/null); say $?
printf '%%s\n' "$said" | while read -r line; do say "$line."; done; say`
	var status string
	err = s.withAgent(ctx, t, asServer, func(string) {}, func(sh *shell, agent string) (err error) {
		status, err = sh.ask(fmt.Sprintf(script, agent, shellescape.QuoteCommand(args)))
		for line := "."; err == nil && line != ""; {
			if line, err = sh.readReply(); len(line) > 1 {
				lines = append(lines, strings.TrimPrefix(strings.TrimSuffix(line, "."), "hecate: "))
			}
		}
		if err == nil {
			_ = sh.Close()
		}
		return err
	})
	if err == nil && status != "0" {
		return nil, errors.New(strings.Join(lines, "\n"))
	}
	return lines, err
}

// Interactive returns a command that runs a hecate command on a server, on a terminal.
func (s Client) Interactive(ctx context.Context, t Target, args ...string) (*exec.Cmd, error) {
	var program string
	err := s.withAgent(ctx, t, asServer, func(string) {}, func(sh *shell, agent string) (err error) {
		if program, err = sh.ask(`say "$(command -v ` + agent + `)"`); err == nil {
			_ = sh.Close()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.Shell(ctx, t, shellescape.QuoteCommand(slices.Concat([]string{program, "here"}, args)))
}

// Lend gives a server this machine's build for another platform, so that the server can install it on a node.
// name is a Failure's MissingBuild.
func (s Client) Lend(ctx context.Context, t Target, name string) error {
	p, ok := platformOfFile(name)
	builds := s.builds(p)
	if !ok || len(builds) == 0 {
		return errors.New("this machine has no such build either")
	}
	file, err := os.Open(builds[0].path)
	if err != nil {
		return err
	}
	defer file.Close()
	const script = `lent="$state"/agents/%s
(umask 077 && mkdir -p "${lent%%/*}" && : >"$lent.new") || exit
say ready
head -c %[2]d >"$lent.new" && [ $(wc -c <"$lent.new") = %[2]d ] && mv "$lent.new" "$lent" || { rm -f "$lent.new"; exit 1; }
say`
	return s.withAgent(ctx, t, asServer, func(string) {}, func(sh *shell, _ string) error {
		if _, err := sh.ask(fmt.Sprintf(script, p.fileName(), builds[0].size)); err != nil {
			return err
		}
		if _, err := io.CopyN(sh.Writer, file, builds[0].size); err != nil {
			return err
		}
		if _, err := sh.readReply(); err != nil {
			return err
		}
		return sh.Close()
	})
}

// AuthoriseLine returns a command line that lets a server log in to a node. It gives the server a key if that has
// none, and copies only the public half, after a line break that the node's file may lack.
func AuthoriseLine(server, node Target) string {
	const key = ".ssh/id_ed25519"
	printKey := server.SSHLine("ssh") +
		` 'test -f ` + key + ` || ssh-keygen -q -t ed25519 -N "" -f ` + key + `; echo; cat ` + key + `.pub'`
	if node.Dest.User == "" && node.Dest.Name() == statedir.Hostname() {
		return printKey + " >>~/.ssh/authorized_keys"
	}
	// In a pipeline, the two ssh would prompt at once.
	const file = "~/hecate-server.pub"
	return printKey + " >" + file + " && " +
		node.SSHLine("ssh") + ` 'umask 077; mkdir -p .ssh; cat >>.ssh/authorized_keys' <` + file + " && rm " + file
}

// Portable lists the destinations by which another machine may reach a target, best first. That machine has neither
// this one's ssh configuration nor its user name.
func (s Client) Portable(ctx context.Context, t Target) []sshdest.Dest {
	config, err := s.readConfig(ctx, t)
	if err != nil {
		return []sshdest.Dest{t.Dest}
	}
	hosts := []string{t.Dest.Host, config.hostName}
	if t.Address.IsValid() {
		hosts = append(hosts, t.Address.String())
	}
	var dests []sshdest.Dest
	for _, host := range slices.Compact(hosts) {
		dests = append(dests, sshdest.Dest{User: config.user, Host: host, Port: config.port})
	}
	return dests
}

// Recognise compares a host key that another machine was shown with those that this machine trusts for the target.
// Both results are false if this machine knows no key of that type.
func (s Client) Recognise(ctx context.Context, t Target, key HostKey) (same, differs bool) {
	config, err := s.readConfig(ctx, t)
	if err != nil {
		return false, false
	}
	for _, file := range slices.Concat([]string{s.knownHosts()}, config.userKnownHosts, config.globalKnownHosts) {
		found, _ := exec.CommandContext(ctx, "ssh-keygen", "-F", config.keyName, "-f", file).Output()
		for line := range strings.Lines(string(found)) {
			if known, ok := parseHostKey(line); ok && known.Type == key.Type {
				same, differs = same || known.Fingerprint == key.Fingerprint, true
			}
		}
	}
	return same, differs && !same
}
