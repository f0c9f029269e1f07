package ssh

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/ssh/sshdest"
)

// hostConfig is the user's ssh configuration for one host, as printed by `ssh -G`.
type hostConfig struct {
	hostName, user string
	// port is zero for the default.
	port int
	// proxied is set if the host has a ProxyJump or a ProxyCommand.
	proxied bool
	// jumps lists the hosts of ProxyJump, in the order of connection.
	jumps []string
	// timeout is ConnectTimeout in seconds, or zero if unset.
	timeout int
	// keyName is the name of the host's entry in known_hosts.
	keyName string
	// ciphers lists those that the user allows, in order of preference.
	ciphers []string

	userKnownHosts, globalKnownHosts []string
}

func (s Client) readConfig(ctx context.Context, t Target) (hostConfig, error) {
	var stderr tailBuffer
	cmd := s.command(ctx, t, []string{"-G", "-T"})
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return hostConfig{}, diagnose(t, stderr.String(), err)
	}
	return parseConfig(string(out)), nil
}

func parseConfig(out string) hostConfig {
	values := map[string]string{}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		values[key] = value
	}
	files := func(key string) []string {
		return slices.DeleteFunc(strings.Fields(values[key]), func(file string) bool { return file == "none" })
	}
	keyName := values["hostname"]
	port := 0
	if values["port"] != "22" {
		port, _ = strconv.Atoi(values["port"])
		keyName = "[" + keyName + "]:" + values["port"]
	}
	timeout, _ := strconv.Atoi(values["connecttimeout"]) // "none" gives zero
	return hostConfig{
		hostName:         values["hostname"],
		user:             values["user"],
		port:             port,
		proxied:          values["proxyjump"] != "" || values["proxycommand"] != "",
		jumps:            strings.FieldsFunc(values["proxyjump"], func(r rune) bool { return r == ',' }),
		timeout:          timeout,
		keyName:          cmp.Or(values["hostkeyalias"], keyName),
		ciphers:          strings.Split(values["ciphers"], ","),
		userKnownHosts:   files("userknownhostsfile"),
		globalKnownHosts: files("globalknownhostsfile"),
	}
}

// fasterCiphers returns the user's ciphers with AES-GCM first, or "" to leave them as they are. It takes a third of the
// processor time of OpenSSH's default, where the processor has instructions for it.
func (c hostConfig) fasterCiphers(hasAES bool) string {
	const usual, faster = "chacha20-poly1305@openssh.com", "aes256-gcm@openssh.com"
	i := slices.Index(c.ciphers, faster)
	if !hasAES || i < 0 || c.ciphers[0] != usual {
		return ""
	}
	return strings.Join(slices.Concat([]string{faster}, c.ciphers[:i], c.ciphers[i+1:]), ",")
}

// connectTimeout returns the user's ConnectTimeout, or a default. The default is longer behind a proxy, because the
// timeout runs until the target's banner arrives, and so includes the logins to jump hosts.
func (c hostConfig) connectTimeout() time.Duration {
	defaultSeconds := 8
	if c.proxied {
		defaultSeconds = 20
	}
	return time.Duration(cmp.Or(c.timeout, defaultSeconds)) * time.Second
}

func (c hostConfig) timeoutOption() string {
	return "ConnectTimeout=" + strconv.Itoa(int(c.connectTimeout().Seconds()))
}

// Plain reports whether ssh's configuration leaves dest's host name unchanged, and whether it logs in as localUser.
func (s Client) Plain(ctx context.Context, dest sshdest.Dest, localUser string) (host, user bool, err error) {
	config, err := s.readConfig(ctx, Target{Dest: dest})
	return strings.EqualFold(config.hostName, dest.Host), config.user == localUser, err
}

// ResolvedName returns the host name that ssh resolves on this machine to reach a target. It returns "" if ssh
// resolves none, because it dials an address or goes through a proxy.
func (s Client) ResolvedName(ctx context.Context, t Target) string {
	config, err := s.readConfig(ctx, t)
	if err != nil || config.proxied || t.Address.IsValid() {
		return ""
	}
	if _, err := netip.ParseAddr(config.hostName); err == nil {
		return ""
	}
	return config.hostName
}
