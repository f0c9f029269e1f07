// Package wakeonlan sends the packet that wakes a sleeping machine.
package wakeonlan

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

// port is the one that is customary. A network card looks only at the packet's content.
const port = 9

// Send broadcasts the packet for a hardware address on each of this machine's IPv4 networks.
func Send(hardwareAddress string) error {
	mac, err := net.ParseMAC(strings.ReplaceAll(hardwareAddress, "-", ":"))
	if err != nil {
		return err
	}
	packet := append(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat(mac, 16)...)
	conn, err := net.ListenUDP("udp4", nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	sent := false
	for _, to := range slices.Repeat(broadcastAddresses(), 3) { // a datagram may be lost
		_, err = conn.WriteToUDP(packet, &net.UDPAddr{IP: to, Port: port})
		sent = sent || err == nil
	}
	if !sent {
		return fmt.Errorf("cannot send the wake packet: %w", cmp.Or(err, errors.New("no network has a broadcast address")))
	}
	return nil
}

func broadcastAddresses() (all []net.IP) {
	devices, _ := net.Interfaces() // Send says that there is none
	for _, device := range devices {
		addresses, _ := device.Addrs()
		for _, address := range addresses {
			network, ok := address.(*net.IPNet)
			if !ok || network.IP.To4() == nil || device.Flags&net.FlagBroadcast == 0 || device.Flags&net.FlagUp == 0 {
				continue
			}
			ip, mask := slices.Clone(network.IP.To4()), network.Mask[len(network.Mask)-net.IPv4len:]
			for i := range ip {
				ip[i] |= ^mask[i]
			}
			all = append(all, ip)
		}
	}
	return all
}
