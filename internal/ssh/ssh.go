// Package ssh reaches a node's agent through the system's ssh, so that the
// user's configuration, keys, certificates and jump hosts all work.
package ssh

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/ssh/sshdest"
)

// Target is a machine to log in to.
type Target struct {
	Dest sshdest.Dest `cbor:"Dest"`
	// Address, if valid, is dialled in place of Dest's host. The host key must
	// still be the one that is known for Dest.
	Address netip.Addr `cbor:"Address,omitzero"`
}

func (t Target) String() string {
	if t.Address.IsValid() && t.Address.String() != t.Dest.Host {
		return fmt.Sprintf("%s (%s)", t.Dest, t.Address)
	}
	return t.Dest.String()
}

// Client runs ssh for one user of one state directory.
type Client struct {
	Home statedir.Dir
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
	// jumps are the hosts of its ProxyJump.
	jumps []string
	// timeout is its ConnectTimeout in seconds, or zero.
	timeout int
	// keyName is what the host's key is filed under in known_hosts.
	keyName    string
	knownHosts []string
	// globalKnownHosts lists the files of its GlobalKnownHostsFile.
	globalKnownHosts []string
}

// arguments returns ssh's. An option that does not start with a dash is one for -o.
func arguments(dest sshdest.Dest, options []string) (args []string) {
	for _, option := range options {
		if !strings.HasPrefix(option, "-") {
			args = append(args, "-o")
		}
		args = append(args, option)
	}
	if dest.User != "" {
		args = append(args, "-l", dest.User)
	}
	if dest.Port != 0 {
		args = append(args, "-p", strconv.Itoa(dest.Port))
	}
	return append(args, "--", dest.Host)
}

func (s Client) command(ctx context.Context, t Target, options []string, command ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "ssh", append(arguments(t.Dest, options), command...)...)
	// SendEnv must not carry this machine's HECATE_HOME to a peer.
	cmd.Env = environ.Env(os.Environ()).Without("HECATE_*").With("SSH_AUTH_SOCK=" + s.AuthSock)
	cmd.WaitDelay = time.Second // a ProxyCommand may hold stderr
	return cmd
}

var (
	// neverPrompt also has ssh say how far it came: a server that refuses an account only hangs up.
	neverPrompt = []string{"BatchMode=yes", "LogLevel=DEBUG1"}
	keepAlive   = []string{"ServerAliveInterval=5", "ServerAliveCountMax=4"}
)

// unattended returns an ssh that never prompts, on any hop. own holds options that beat the usual ones.
func (s Client) unattended(ctx context.Context, t Target, found settings, own []string, command ...string) (cmd *exec.Cmd, err error) {
	own = slices.Concat(own, neverPrompt, []string{"StrictHostKeyChecking=yes", found.timeoutOption()})
	if len(found.jumps) > 0 {
		option, err := s.jumpOption(ctx, found.jumps, 0)
		if err != nil {
			return nil, err
		}
		own = append(own, option)
	}
	if cmd = s.command(ctx, t, s.options(t, found, own...), command...); found.proxied {
		cmd.Env, err = s.guardProxy(cmd.Env)
	}
	return cmd, err
}

// connectTimeout covers the logins on the way, since ssh counts until the target's first words.
func (found settings) connectTimeout() time.Duration {
	usual := 8
	if found.proxied {
		usual = 20
	}
	return time.Duration(cmp.Or(found.timeout, usual)) * time.Second
}

func (found settings) timeoutOption() string {
	return "ConnectTimeout=" + strconv.Itoa(int(found.connectTimeout().Seconds()))
}

func (s Client) settings(ctx context.Context, t Target) (settings, error) {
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
	found.globalKnownHosts = strings.Fields(values["globalknownhostsfile"])
	found.proxied = values["proxyjump"]+values["proxycommand"] != ""
	found.jumps = strings.FieldsFunc(values["proxyjump"], func(r rune) bool { return r == ',' })
	found.timeout, _ = strconv.Atoi(values["connecttimeout"]) // it may be "none"
	if found.keyName == "" && values["port"] != "22" {
		found.keyName = "[" + found.hostName + "]:" + values["port"]
	} else if found.keyName == "" {
		found.keyName = found.hostName
	}
	return found, nil
}

// options returns what every connection needs. They follow the caller's own,
// because ssh keeps the first value that it is given.
func (s Client) options(t Target, found settings, own ...string) []string {
	knownHosts := []string{quotePath(s.knownHosts())}
	for _, file := range found.knownHosts {
		if file != "none" {
			knownHosts = append(knownHosts, quotePath(file))
		}
	}
	own = slices.Concat(own, keepAlive, []string{
		"-T", "-x", "UpdateHostKeys=no", "CheckHostIP=no", "UserKnownHostsFile=" + strings.Join(knownHosts, " "),
		"ClearAllForwardings=yes", "ForwardAgent=no", "RemoteCommand=none", "PermitLocalCommand=no", "ControlMaster=no",
	})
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
func (s Client) knownHosts() string { return s.Home.Path("known_hosts") }

func (s Client) masterSocket(t Target) string {
	return s.Home.Socket("m-" + statedir.Digest(t.Dest.String()))
}

// Plain reports whether ssh's configuration leaves dest's host name and user as they are.
func (s Client) Plain(ctx context.Context, dest sshdest.Dest, localUser string) (host, user bool, err error) {
	found, err := s.settings(ctx, Target{Dest: dest})
	return strings.EqualFold(found.hostName, dest.Host), found.user == localUser, err
}

// ResolvedName returns the name that ssh looks up on this machine to reach a target, or "" if it looks up none.
func (s Client) ResolvedName(ctx context.Context, t Target) string {
	found, err := s.settings(ctx, t)
	if _, notAddress := netip.ParseAddr(found.hostName); err != nil || notAddress == nil || found.proxied || t.Address.IsValid() {
		return ""
	}
	return found.hostName
}
