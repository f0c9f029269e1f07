//go:build linux

package bench

import (
	"os"
	"testing"

	"hecate/internal/testing/testnet"
)

func TestMain(m *testing.M) {
	if os.Getenv(roleVariable) != "" {
		playRole()
		return
	}
	testnet.Main(m)
}

// newDesk returns a LAN with one host, "desk", which has hecate built as it is shipped and runs no jobs itself.
func newDesk(b *testing.B, table string) (*testnet.LAN, *testnet.Host) {
	b.ReportMetric(0, "ns/op")
	lan := testnet.New(b)
	desk := lan.Host("desk", "bash")
	desk.Install(testnet.Build(b, []string{"CGO_ENABLED=0"}, "build", "-trimpath", "hecate"), "hecate")
	setTable(desk, table)
	return lan, desk
}

// setTable writes the desk's routing table. The guard is off, because the hosts share the machine's cores.
func setTable(desk *testnet.Host, table string) {
	desk.Write(".config/hecate/routing.toml", "[guard]\nenabled = false\n[node.desk]\nslots = 0\n"+table)
}

// newPair returns a desk and a peer with two slots. For comparison, `ssh plain` reaches the peer through an open
// ControlMaster.
func newPair(b *testing.B) (desk, peer *testnet.Host) {
	lan, desk := newDesk(b, "[node.peer]\nslots = 2\n")
	peer = lan.Host("peer", "bash")
	desk.Write(".ssh/config",
		"Host plain\nHostName peer\nControlPath ~/.ssh/master\nStrictHostKeyChecking accept-new\n")
	desk.Run("hecate add --yes peer && hecate profile --node peer && hecate profile --node desk && " +
		"ssh -fNM plain >/dev/null 2>&1")
	return desk, peer
}
