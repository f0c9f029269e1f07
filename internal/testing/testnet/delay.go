//go:build linux

package testnet

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"hecate/internal/testing/testutil"
)

// delayScript forwards frames between two tap devices, late. Its arguments are the two devices, a directory for sockets
// and the one-way delay in milliseconds. It uses VDE, in user space, because not every kernel has netem.
const delayScript = `
exec 2>&1 3<&0
vde_switch --daemon --hub --tap "$1" --sock "$3" </dev/null >/dev/null || exit
echo ready
exec wirefilter -v "$3:tap://$2" -d "$4" <&3 >/dev/null 2>&1
`

// Delay adds to the round-trip time of the host's link, for the rest of the test.
func (h *Host) Delay(roundTrip time.Duration) {
	l := h.lan
	l.t.Helper()
	testutil.NeedProgram(l.t, "vde_switch")
	testutil.NeedProgram(l.t, "wirefilter")

	// Frames travel: the host's port, a new bridge, the near tap, the delay, the far tap, the switch.
	near, far, bridge := h.port+"a", h.port+"b", h.port+"s"
	l.ip(l.net,
		"tuntap add "+near+" mode tap",
		"tuntap add "+far+" mode tap",
		"link add "+bridge+" type bridge mcast_snooping 0",
		"link set "+near+" master "+bridge+" up",
		"link set "+far+" master switch up",
		"link set "+bridge+" up")
	cmd := exec.Command("nsenter", "--net", "--target", l.net.pid(), "sh", "-c", delayScript, "delay",
		near, far, filepath.Join(h.dir, "vde"), fmt.Sprint(roundTrip.Milliseconds()/2))
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	l.startHolder(cmd)
	l.ip(l.net, "link set "+h.port+" master "+bridge)
}
