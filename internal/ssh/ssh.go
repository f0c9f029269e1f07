// Package ssh reaches a node's agent through the system's ssh, so that the user's configuration, keys, certificates
// and jump hosts all work.
package ssh

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/cpu"

	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/ssh/sshdest"
)

// Target is a machine to log in to.
type Target struct {
	Dest sshdest.Dest `cbor:"Dest"`
	// Address, if valid, is dialled instead of Dest's host. The host key must still match the one known for Dest.
	Address netip.Addr `cbor:"Address,omitzero"`
}

func (t Target) String() string {
	if t.Address.IsValid() && t.Address.String() != t.Dest.Host {
		return fmt.Sprintf("%s (%s)", t.Dest, t.Address)
	}
	return t.Dest.String()
}

// SSHLine returns the command line that runs tool, such as ssh or ssh-copy-id, against the target. It is for advice
// to the user.
func (t Target) SSHLine(tool string) string {
	dest := t.Dest
	if dest.Port != 0 {
		tool += " -p " + strconv.Itoa(dest.Port)
		dest.Port = 0
	}
	if t.Address.IsValid() {
		dest.Host = t.Address.String()
	}
	return tool + " " + dest.String()
}

// Client runs ssh. It keeps its host keys and control sockets in one state directory.
type Client struct {
	Home statedir.Dir
	// AuthSock is the socket of the user's current ssh-agent, or empty.
	AuthSock string
	// Shipped is the directory in which to look for builds of hecate for other platforms, or empty.
	Shipped string
}

var (
	// neverPrompt disables prompts. It also turns on debug output, which shows how far a login got: a server that
	// refuses an account closes the connection without a message.
	neverPrompt = []string{"BatchMode=yes", "LogLevel=DEBUG1"}
	keepAlive   = []string{"ServerAliveInterval=5", "ServerAliveCountMax=4"}
)

// arguments returns ssh's arguments, up to and including the host. An option that does not start with a dash is
// passed with -o.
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

func (s Client) command(ctx context.Context, t Target, options []string, remote ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "ssh", append(arguments(t.Dest, options), remote...)...)
	// SendEnv must not carry this machine's HECATE_HOME to a peer.
	cmd.Env = environ.Env(os.Environ()).Without("HECATE_*").With("SSH_AUTH_SOCK=" + s.AuthSock)
	cmd.WaitDelay = time.Second // a ProxyCommand may keep stderr open after ssh exits
	return cmd
}

// batchCommand returns an ssh command that never prompts, on any hop. overrides take precedence over hecate's usual
// options.
func (s Client) batchCommand(
	ctx context.Context, t Target, config hostConfig, overrides []string, remote ...string,
) (*exec.Cmd, error) {
	options := slices.Concat(overrides, neverPrompt, []string{"StrictHostKeyChecking=yes", config.timeoutOption()})
	if len(config.jumps) > 0 {
		proxy, err := s.jumpOption(ctx, config.jumps, 0)
		if err != nil {
			return nil, err
		}
		options = append(options, proxy)
	}
	cmd := s.command(ctx, t, s.options(t, config, options...), remote...)
	if !config.proxied {
		return cmd, nil
	}
	env, err := s.noPasswordEnv(cmd.Env)
	if err != nil {
		return nil, err
	}
	cmd.Env = env
	return cmd, nil
}

// options returns overrides, followed by the options that every connection needs. The order matters, because ssh
// uses the first value that it is given for an option.
func (s Client) options(t Target, config hostConfig, overrides ...string) []string {
	knownHosts := []string{quotePath(s.knownHosts())} // first, because ssh adds new keys to the first file
	for _, file := range config.userKnownHosts {
		knownHosts = append(knownHosts, quotePath(file))
	}
	options := slices.Concat(overrides, keepAlive, []string{
		"-T", "-x", "UpdateHostKeys=no", "CheckHostIP=no", "UserKnownHostsFile=" + strings.Join(knownHosts, " "),
		"ClearAllForwardings=yes", "ForwardAgent=no", "RemoteCommand=none", "PermitLocalCommand=no", "ControlMaster=no",
	})
	if ciphers := config.fasterCiphers(cpu.X86.HasAES || cpu.ARM64.HasAES || runtime.GOOS == "darwin"); ciphers != "" {
		options = append(options, "Ciphers="+ciphers)
	}
	if t.Address.IsValid() {
		address := strings.ReplaceAll(t.Address.String(), "%", "%%")
		options = append(options, "HostName="+address, "HostKeyAlias="+config.keyName)
	}
	if _, err := os.Stat(s.masterSocket(t)); err == nil {
		options = append(options, "ControlPath="+quotePath(s.masterSocket(t)))
	}
	return options
}

// quotePath keeps ssh from splitting or expanding a path in an option.
func quotePath(path string) string {
	return `"` + strings.NewReplacer(`"`, `\"`, "%", "%%").Replace(path) + `"`
}
