// Package sshdest reads the names by which people tell ssh where to go.
package sshdest

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"hecate/internal/render/text"
)

// Dest is an ssh alias or [user@]host[:port]. What is left out is up to ssh's configuration.
type Dest struct {
	User string `cbor:"User,omitempty"`
	Host string `cbor:"Host"`
	Port int    `cbor:"Port,omitempty"`
}

// Parse reads a destination. An IPv6 address with a port goes in brackets. No part
// may pass for an option, or mean anything to a ProxyCommand's shell.
func Parse(s string) (Dest, error) {
	d := Dest{Host: strings.TrimPrefix(strings.TrimSpace(s), "ssh://")}
	valid := true
	if at := strings.LastIndexByte(d.Host, '@'); at >= 0 {
		d.User, d.Host = d.Host[:at], d.Host[at+1:]
		valid = ValidUser(d.User)
	}
	if host, port, err := net.SplitHostPort(d.Host); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		d.Host, d.Port, valid = host, int(number), valid && err == nil && number > 0
	} else if strings.HasPrefix(d.Host, "[") && strings.HasSuffix(d.Host, "]") {
		d.Host = d.Host[1 : len(d.Host)-1]
	}
	address, err := netip.ParseAddr(d.Host)
	isAddress := err == nil && (address.Zone() == "" || text.IsWord(address.Zone(), ".-", 32))
	if !valid || !isAddress && !text.IsWord(d.Host, ".+-", 253) {
		return Dest{}, fmt.Errorf("%q is not an ssh alias or [user@]host[:port]; options go in ~/.ssh/config", s)
	}
	return d, nil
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

// Name suggests a node's name: the host's first label, or its whole address.
func (d Dest) Name() string {
	if _, err := netip.ParseAddr(d.Host); err == nil {
		return strings.Trim(strings.NewReplacer(":", "-", "%", "-").Replace(d.Host), "-")
	}
	name, _, _ := strings.Cut(d.Host, ".")
	return strings.ToLower(name)
}
