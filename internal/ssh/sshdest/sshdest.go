// Package sshdest parses and validates ssh destinations.
package sshdest

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"hecate/internal/render/text"
)

// Dest is an ssh alias or [user@]host[:port]. Empty fields are left to ssh's configuration.
type Dest struct {
	User string `cbor:"User,omitempty"`
	Host string `cbor:"Host"`
	Port int    `cbor:"Port,omitempty"`
}

// Parse parses a destination. An IPv6 address with a port must be in brackets. Parse rejects anything that ssh could
// mistake for an option, or that has a special meaning to the shell of a ProxyCommand.
func Parse(s string) (Dest, error) {
	d, ok := parse(strings.TrimPrefix(strings.TrimSpace(s), "ssh://"))
	if !ok {
		return Dest{}, fmt.Errorf("%q is not an ssh alias or [user@]host[:port]; options go in ~/.ssh/config", s)
	}
	return d, nil
}

func parse(s string) (Dest, bool) {
	d := Dest{Host: s}
	if at := strings.LastIndexByte(s, '@'); at >= 0 {
		d.User, d.Host = s[:at], s[at+1:]
		if !ValidUser(d.User) {
			return Dest{}, false
		}
	}
	if host, port, err := net.SplitHostPort(d.Host); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Dest{}, false
		}
		d.Host, d.Port = host, int(number)
	} else if strings.HasPrefix(d.Host, "[") && strings.HasSuffix(d.Host, "]") {
		d.Host = d.Host[1 : len(d.Host)-1]
	}
	return d, validAddress(d.Host) || text.IsWord(d.Host, ".+-", 253)
}

// validAddress reports whether host is an IP address whose zone, if it has one, is safe to give to ssh.
func validAddress(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && (address.Zone() == "" || text.IsWord(address.Zone(), ".-", 32))
}

// ValidUser reports whether name is safe to give to ssh as a login name.
func ValidUser(name string) bool { return text.IsWord(name, ".+@-", 128) }

// String is the inverse of Parse.
func (d Dest) String() string {
	s := d.Host
	if d.Port != 0 {
		s = net.JoinHostPort(d.Host, strconv.Itoa(d.Port))
	}
	if d.User != "" {
		s = d.User + "@" + s
	}
	return s
}

// Name suggests a node name: the first label of a host name, or the whole of an IP address.
func (d Dest) Name() string {
	if _, err := netip.ParseAddr(d.Host); err == nil {
		return strings.Trim(strings.NewReplacer(":", "-", "%", "-").Replace(d.Host), "-")
	}
	name, _, _ := strings.Cut(d.Host, ".")
	return strings.ToLower(name)
}
