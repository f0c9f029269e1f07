//go:build linux

package testnet

// joinSwitch gives the host an eth0 on the switch. The link stays down until PlugIn.
func (h *Host) joinSwitch() {
	h.lan.ip(h.lan.net,
		"link add "+h.port+" type veth peer name eth0 netns "+h.net.pid(),
		"link set "+h.port+" master switch")
	h.lan.ip(h.net, "link set lo up", "addr add "+h.Addr+"/24 dev eth0", "link set eth0 up")
}

// Unplug takes the host's link to the switch down.
func (h *Host) Unplug() { h.lan.ip(h.lan.net, "link set "+h.port+" down") }

// PlugIn brings the host's link to the switch up.
func (h *Host) PlugIn() { h.lan.ip(h.lan.net, "link set "+h.port+" up") }

// ChangeAddress gives the host a new address. Its name still resolves to the old one.
func (h *Host) ChangeAddress() {
	h.Addr = h.lan.nextAddress()
	h.lan.ip(h.net, "addr flush dev eth0", "addr add "+h.Addr+"/24 dev eth0")
}

// LinkTo joins two hosts with a direct link, eth1, on a second subnet. It returns the addresses of both ends.
func (h *Host) LinkTo(far *Host) (nearAddr, farAddr string) {
	nearAddr, farAddr = "10.89.0.1", "10.89.0.2"
	h.lan.ip(h.net,
		"link add eth1 type veth peer name eth1 netns "+far.net.pid(),
		"addr add "+nearAddr+"/24 dev eth1",
		"link set eth1 up")
	h.lan.ip(far.net, "addr add "+farAddr+"/24 dev eth1", "link set eth1 up")
	return nearAddr, farAddr
}
