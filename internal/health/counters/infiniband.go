package counters

import (
	"errors"
	"path"
	"strings"
)

// Port holds the state and counters of one port of an InfiniBand adapter.
type Port struct {
	// Name is the adapter and the port number, as in "mlx5_0/1".
	Name string `cbor:"Name"`
	// State is "ACTIVE", "INIT", "ARMED" or "DOWN".
	State string `cbor:"State"`
	// Physical is the physical state, such as "LinkUp" or "Polling".
	Physical string `cbor:"Physical"`
	// WasActive is set if the Reader has seen the port active, or the port has counted a lost link.
	WasActive bool `cbor:"WasActive"`
	// Errors is the sum of symbol errors, bad packets and link recoveries.
	Errors   uint64 `cbor:"Errors"`
	Discards uint64 `cbor:"Discards"`
	// Sent is in four-byte words.
	Sent uint64 `cbor:"Sent"`
	// Waited counts the ticks in which the port had data but could not send it.
	Waited uint64 `cbor:"Waited"`
}

func (r *Reader) readPorts(into *Reading) error {
	for _, dir := range r.glob("sys/class/infiniband/*/ports/*") {
		if r.readText(dir+"/link_layer") != "Ethernet" && len(into.Ports) < maxListed {
			into.Ports = append(into.Ports, r.readPort(dir))
		}
	}
	if len(into.Ports) == 0 {
		return errors.New("it has no InfiniBand")
	}
	return nil
}

// readPort reads the directory ADAPTER/ports/NUMBER.
func (r *Reader) readPort(dir string) Port {
	counter := func(name string) uint64 { return r.readNumber(dir + "/counters/" + name) }
	state := func(file string) string {
		_, name, _ := strings.Cut(r.readText(dir+"/"+file), ": ") // "4: ACTIVE"
		return name
	}
	p := Port{
		Name:     path.Base(path.Dir(path.Dir(dir))) + "/" + path.Base(dir),
		State:    state("state"),
		Physical: state("phys_state"),
		Errors:   counter("symbol_error") + counter("port_rcv_errors") + counter("link_error_recovery"),
		Discards: counter("port_xmit_discards"),
		Sent:     counter("port_xmit_data"),
		Waited:   counter("port_xmit_wait"),
	}
	p.WasActive = r.wasActive[p.Name] || p.State == "ACTIVE" || counter("link_downed") > 0
	r.wasActive[p.Name] = p.WasActive
	return p
}
