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

// delay is process 1 of a delaying cable, given two tap devices, a directory and milliseconds.
// It is VDE's, in user space, since not every kernel has netem.
const delay = `
exec 2>&1 3<&0
vde_switch --daemon --hub --tap "$1" --sock "$3" </dev/null >/dev/null || exit
echo ready
exec wirefilter -v "$3:tap://$2" -d "$4" <&3 >/dev/null 2>&1
`

// Delay adds to the round trip of the host's cable, for the rest of the test.
func (h *Host) Delay(roundTrip time.Duration) {
	l := h.lan
	l.t.Helper()
	testutil.NeedProgram(l.t, "vde_switch")
	testutil.NeedProgram(l.t, "wirefilter")
	near, far, spur := h.port+"a", h.port+"b", h.port+"s"
	l.ip(l.net, "tuntap add "+near+" mode tap", "tuntap add "+far+" mode tap", "link add "+spur+" type bridge mcast_snooping 0",
		"link set "+near+" master "+spur+" up", "link set "+far+" master switch up", "link set "+spur+" up")
	cmd := exec.Command("nsenter", "--net", "--target", l.net.pid(), "sh", "-c", delay, "delay",
		near, far, filepath.Join(h.dir, "vde"), fmt.Sprint(roundTrip.Milliseconds()/2))
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	l.hold(cmd)
	l.ip(l.net, "link set "+h.port+" master "+spur)
}
