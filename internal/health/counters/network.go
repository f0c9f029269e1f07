package counters

import (
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"

	"hecate/internal/render/text"
)

// Interface holds the counters of a network interface that has carried packets. Each covers both directions.
type Interface struct {
	Name    string `cbor:"Name"`
	Packets uint64 `cbor:"Packets"`
	Drops   uint64 `cbor:"Drops"`
	Errors  uint64 `cbor:"Errors"`
	// CarrierChanges counts how often the link went up or down.
	CarrierChanges uint64 `cbor:"Changes"`
	// Down is set while it has no link.
	Down bool `cbor:"Down,omitempty"`
	// Speed is the link speed in Mb/s, and Fastest is the highest that the Reader has seen. Both are zero unless the
	// interface is wired.
	Speed   int `cbor:"Speed,omitempty"`
	Fastest int `cbor:"Fastest,omitempty"`
}

// virtualInterface matches loopback and the interfaces that lead to this machine's own containers and guests.
var virtualInterface = text.NewPattern(`^(lo\d*$|veth|docker|br-|virbr|vnet|cali|lxc|awdl|llw)`)

// wantsInterface reports whether an interface should be added to the reading.
func (r *Reading) wantsInterface(name string, packets uint64) bool {
	return packets > 0 && !virtualInterface().MatchString(name) && len(r.Interfaces) < maxListed
}

func (r *Reader) readInterfaces(into *Reading) error {
	root, err := r.procFS()
	if err != nil {
		return err
	}
	devices, err := root.NetDev()
	for _, name := range slices.Sorted(maps.Keys(devices)) {
		dev := devices[name]
		packets := dev.RxPackets + dev.TxPackets
		if !into.wantsInterface(name, packets) {
			continue
		}
		dir := "sys/class/net/" + name
		speed, _ := strconv.Atoi(r.readText(dir + "/speed")) // -1 or unreadable without a link
		r.topSpeed[name] = max(r.topSpeed[name], speed)
		into.Interfaces = append(into.Interfaces, Interface{
			Name:           name,
			Packets:        packets,
			Drops:          dev.RxDropped + dev.TxDropped,
			Errors:         dev.RxErrors + dev.TxErrors,
			CarrierChanges: r.readNumber(dir + "/carrier_changes"),
			Speed:          max(0, speed),
			Fastest:        r.topSpeed[name],
			Down:           isDown(name),
		})
	}
	return err
}

// TCP counts sent and retransmitted segments.
type TCP struct {
	Sent   uint64 `cbor:"Sent"`
	Resent uint64 `cbor:"Resent"`
}

func (r *Reader) readTCP(into *Reading) error {
	self, err := r.procSelf()
	if err != nil {
		return err
	}
	snmp, err := self.Snmp()
	if err != nil {
		return err
	}
	if snmp.OutSegs == nil || snmp.RetransSegs == nil {
		return errors.New("the kernel has no TCP segment counters")
	}
	into.TCP = TCP{Sent: uint64(*snmp.OutSegs), Resent: uint64(*snmp.RetransSegs)}
	return nil
}

func isDown(name string) bool {
	link, err := net.InterfaceByName(name)
	return err == nil && link.Flags&net.FlagRunning == 0
}
