package counters

import (
	"errors"
	"path"
	"strings"
)

// Port is a port of an InfiniBand adapter.
type Port struct {
	// Name is "mlx5_0/1". State is "ACTIVE", "INIT", "ARMED" or "DOWN", and Physical such as "LinkUp" or "Polling".
	Name     string `cbor:"Name"`
	State    string `cbor:"State"`
	Physical string `cbor:"Physical"`
	// WasActive is set if it has been seen to work, or has counted a link going down.
	WasActive bool `cbor:"WasActive"`
	// Errors adds up symbol errors, bad packets and the link's recoveries.
	Errors   uint64 `cbor:"Errors"`
	Discards uint64 `cbor:"Discards"`
	// Sent is in words of four bytes. Waited is in ticks in which it had data and could not send.
	Sent   uint64 `cbor:"Sent"`
	Waited uint64 `cbor:"Waited"`
}

func (r *Reader) readPorts(into *Reading) error {
	for _, dir := range r.glob("sys/class/infiniband/*/ports/*") {
		if r.text(dir+"/link_layer") == "Ethernet" || len(into.Ports) == mostListed {
			continue
		}
		counter := func(name string) uint64 { return r.number(dir + "/counters/" + name) }
		state := func(file string) string { // "4: ACTIVE"
			_, name, _ := strings.Cut(r.text(dir+"/"+file), ": ")
			return name
		}
		p := Port{
			Name: path.Base(path.Dir(path.Dir(dir))) + "/" + path.Base(dir), State: state("state"), Physical: state("phys_state"),
			Errors:   counter("symbol_error") + counter("port_rcv_errors") + counter("link_error_recovery"),
			Discards: counter("port_xmit_discards"), Sent: counter("port_xmit_data"), Waited: counter("port_xmit_wait"),
		}
		r.active[p.Name] = r.active[p.Name] || p.State == "ACTIVE" || counter("link_downed") > 0
		p.WasActive = r.active[p.Name]
		into.Ports = append(into.Ports, p)
	}
	if len(into.Ports) == 0 {
		return errors.New("it has no InfiniBand")
	}
	return nil
}
