// Package remote reaches a node's agent through the system's ssh, so that the
// user's configuration, keys, certificates and jump hosts all work.
package remote

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"hecate/internal/environ"
	"hecate/internal/home"
	"hecate/internal/sshdest"
)

// Target is a machine to log in to.
type Target struct {
	Dest sshdest.Dest
	// Address, if valid, is dialled in place of Dest's host. The host key must
	// still be the one that is known for Dest.
	Address netip.Addr `cbor:",omitzero"`
}

func (t Target) String() string {
	if t.Address.IsValid() && t.Address.String() != t.Dest.Host {
		return fmt.Sprintf("%s (%s)", t.Dest, t.Address)
	}
	return t.Dest.String()
}

// SSH runs ssh for one user of one state directory.
type SSH struct {
	Home home.Dir
	// AuthSock is the socket of the user's present ssh-agent, or empty.
	AuthSock string
	// Shipped is a directory that may hold agents for other platforms.
	Shipped string
}

// settings is what ssh's own configuration says about a target.
type settings struct {
	hostName, user string
	// proxied is set if it is reached through another machine or a command.
	proxied bool
	// keyName is what the host's key is filed under in known_hosts.
	keyName    string
	knownHosts []string
}

func (s SSH) command(ctx context.Context, t Target, options []string, command ...string) *exec.Cmd {
	var args []string
	for _, option := range options {
		if !strings.HasPrefix(option, "-") {
			args = append(args, "-o")
		}
		args = append(args, option)
	}
	if t.Dest.User != "" {
		args = append(args, "-l", t.Dest.User)
	}
	if t.Dest.Port != 0 {
		args = append(args, "-p", strconv.Itoa(t.Dest.Port))
	}
	cmd := exec.CommandContext(ctx, "ssh", append(append(args, "--", t.Dest.Host), command...)...)
	// SendEnv must not carry this machine's HECATE_HOME to a peer.
	cmd.Env = environ.Env(os.Environ()).Without("HECATE_*").With("SSH_AUTH_SOCK=" + s.AuthSock)
	cmd.WaitDelay = time.Second // a ProxyCommand may hold stderr
	return cmd
}

func (s SSH) settings(ctx context.Context, t Target) (settings, error) {
	cmd, stderr := s.command(ctx, t, []string{"-G", "-T"}), &transcript{}
	cmd.Stderr = stderr
	out, err := cmd.Output()
	if err != nil {
		return settings{}, diagnose(t, stderr.String(), err)
	}
	values := map[string]string{}
	for line := range strings.Lines(string(out)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		values[key] = value
	}
	found := settings{hostName: values["hostname"], user: values["user"], keyName: values["hostkeyalias"], knownHosts: strings.Fields(values["userknownhostsfile"])}
	found.proxied = values["proxyjump"]+values["proxycommand"] != ""
	if found.keyName == "" && values["port"] != "22" {
		found.keyName = "[" + found.hostName + "]:" + values["port"]
	} else if found.keyName == "" {
		found.keyName = found.hostName
	}
	return found, nil
}

// options returns what every connection needs. They follow the caller's own,
// because ssh keeps the first value that it is given.
func (s SSH) options(t Target, found settings, own ...string) []string {
	knownHosts := []string{quotePath(s.knownHosts())}
	for _, file := range found.knownHosts {
		if file != "none" {
			knownHosts = append(knownHosts, quotePath(file))
		}
	}
	own = append(own, "-T", "-x", "BatchMode=yes", "StrictHostKeyChecking=yes", "UpdateHostKeys=no", "CheckHostIP=no",
		"UserKnownHostsFile="+strings.Join(knownHosts, " "), "ConnectTimeout=8", "ServerAliveInterval=5", "ServerAliveCountMax=4",
		"ClearAllForwardings=yes", "ForwardAgent=no", "RemoteCommand=none", "PermitLocalCommand=no", "LogLevel=ERROR", "ControlMaster=no")
	if t.Address.IsValid() {
		own = append(own, "HostName="+strings.ReplaceAll(t.Address.String(), "%", "%%"), "HostKeyAlias="+found.keyName)
	}
	if _, err := os.Stat(s.masterSocket(t)); err == nil {
		own = append(own, "ControlPath="+quotePath(s.masterSocket(t)))
	}
	return own
}

// quotePath keeps ssh from splitting or expanding a path in an option.
func quotePath(path string) string {
	return `"` + strings.NewReplacer(`"`, `\"`, "%", "%%").Replace(path) + `"`
}

// knownHosts holds the keys that were accepted through hecate, which leaves ~/.ssh alone.
func (s SSH) knownHosts() string { return s.Home.Path("known_hosts") }

func (s SSH) masterSocket(t Target) string { return s.Home.Socket("m-" + home.Digest(t.Dest.String())) }

// Plain reports whether ssh's configuration leaves dest's host name and user as they are.
func (s SSH) Plain(ctx context.Context, dest sshdest.Dest, localUser string) (host, user bool, err error) {
	found, err := s.settings(ctx, Target{Dest: dest})
	return strings.EqualFold(found.hostName, dest.Host), found.user == localUser, err
}

// ResolvedName returns the name that ssh looks up on this machine to reach a target, or "" if it looks up none.
func (s SSH) ResolvedName(ctx context.Context, t Target) string {
	found, err := s.settings(ctx, t)
	if _, notAddress := netip.ParseAddr(found.hostName); err != nil || notAddress == nil || found.proxied || t.Address.IsValid() {
		return ""
	}
	return found.hostName
}
