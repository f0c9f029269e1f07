package counters

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"hecate/internal/render/text"
)

// Interface is a network interface that has carried packets.
type Interface struct {
	Name    string `cbor:"Name"`
	Packets uint64 `cbor:"Packets"`
	Drops   uint64 `cbor:"Drops"`
	Errors  uint64 `cbor:"Errors"`
	// Changes counts the times that its carrier came or went.
	Changes uint64 `cbor:"Changes"`
	// Speed is in Mb/s, and Fastest the best that it has been seen at. Each is zero unless it is wired.
	Speed   int `cbor:"Speed,omitempty"`
	Fastest int `cbor:"Fastest,omitempty"`
}

// internal matches the interfaces that lead to this machine's own containers and guests.
var internal = text.NewPattern(`^(lo\d*$|veth|docker|br-|virbr|vnet|cali|lxc|awdl|llw)`)

func (r *Reader) readInterfaces(into *Reading) error {
	proc, err := r.proc()
	if err != nil {
		return err
	}
	lines, err := proc.NetDev()
	for _, name := range slices.Sorted(maps.Keys(lines)) {
		l, dir := lines[name], "sys/class/net/"+name
		if internal().MatchString(name) || l.RxPackets+l.TxPackets == 0 || len(into.Interfaces) == mostListed {
			continue
		}
		speed, _ := strconv.Atoi(r.text(dir + "/speed")) // -1 or unreadable without a link
		r.fastest[name] = max(r.fastest[name], speed)
		into.Interfaces = append(into.Interfaces, Interface{
			Name: name, Packets: l.RxPackets + l.TxPackets, Drops: l.RxDropped + l.TxDropped, Errors: l.RxErrors + l.TxErrors,
			Changes: r.number(dir + "/carrier_changes"), Speed: max(0, speed), Fastest: r.fastest[name],
		})
	}
	return err
}

// TCP counts segments.
type TCP struct {
	Sent   uint64 `cbor:"Sent"`
	Resent uint64 `cbor:"Resent"`
}

func (r *Reader) readTCP(into *Reading) error {
	self, err := r.self()
	if err != nil {
		return err
	}
	snmp, err := self.Snmp()
	if err != nil {
		return err
	} else if snmp.OutSegs == nil || snmp.RetransSegs == nil {
		return errors.New("its kernel counts no TCP segments")
	}
	into.TCP = TCP{Sent: uint64(*snmp.OutSegs), Resent: uint64(*snmp.RetransSegs)}
	return nil
}
