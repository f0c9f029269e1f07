//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"hecate/internal/host/version"
	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

// deskWithPackages returns a desk without hecate. Its home has the packages from scripts/dist that match a pattern,
// verified against their checksums.
func deskWithPackages(l lan, pattern string) *testnet.Host {
	dist := os.Getenv("HECATE_TEST_DIST")
	if dist == "" {
		testutil.Lacking(l.t, "HECATE_TEST_DIST, naming a directory that scripts/dist has filled")
	}
	desk := l.bare("desk", "bash")
	setTable(desk, "")
	runLocally(l.t, exec.Command("sh", "-c", `cd "$1" && cp SHA256SUMS `+pattern+` "$2"`, "sh", dist, desk.Path(".")))
	desk.Run("sha256sum --ignore-missing -c SHA256SUMS")
	return desk
}

// versionLine returns what `hecate version` prints for a build of a checkout.
func versionLine(checkout string) string {
	commit, _ := exec.Command("git", "-C", checkout, "rev-parse", "HEAD").Output()
	return fmt.Sprintf("hecate %s linux/%s %s", version.Number, runtime.GOARCH, commit)
}

// startARM64SSHD starts an sshd on port 2222 whose sessions run arm64 programs with qemu. The binfmt_misc entry is
// registered in a new user namespace, so the rest of the machine is not affected.
const startARM64SSHD = `set -e; mkfifo /run/mapped
cat >/run/emulate <<'END'
mount -t binfmt_misc none /mnt
printf '%s\n' ` +
	`':arm64:M::\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00::/usr/bin/qemu-aarch64:' ` +
	`>/mnt/register
exec /usr/sbin/sshd -D -e -f /run/sshd_config -p 2222
END
unshare -Um sh -c 'echo >/run/mapped; read _ </run/mapped; exec sh -e /run/emulate' >/run/emulated 2>&1 &
read _ </run/mapped; echo 0 0 65536 >/proc/$!/uid_map; echo 0 0 65536 >/proc/$!/gid_map; echo >/run/mapped`

func TestArchiveInstallsAndAddsAPeerOfAnotherArchitecture(t *testing.T) {
	l := newLAN(t)
	testutil.NeedProgram(t, "qemu-aarch64")
	desk, pi := deskWithPackages(l, "*-linux-"+runtime.GOARCH+".tar.gz"), l.bare("pi", "bash")
	desk.Run("mkdir .local && tar -xzf hecate-*.tar.gz --strip-components=1 -C .local")
	expect(t, desk.Try(".local/bin/hecate version"), 0, versionLine("."))
	expect(t, desk.Try(".local/bin/hecate run hostname; ls .local/lib/hecate"), 0,
		"desk\n", "hecate-darwin-amd64\nhecate-darwin-arm64\n")

	fakeUname(pi, "Linux aarch64")
	pi.Root(startARM64SSHD)
	pi.Await("cat /run/emulated", "listening")
	expect(t, desk.Try(".local/bin/hecate add --yes pi:2222 && "+
		".local/bin/hecate run --needs arch:arm64 'hostname; exit 3'"), 3, "pi is ready: linux/arm64", "pi\n")

	// A server has only its own build, so the desk lends it the other.
	l.bare("server", "bash")
	expect(t, desk.Try(".local/bin/hecate use --yes server && .local/bin/hecate run --needs arch:arm64 hostname"), 0,
		"giving server the build hecate-linux-arm64", "pi\n")
}

func TestDebInstalls(t *testing.T) {
	l := newLAN(t)
	desk := deskWithPackages(l, "*_"+runtime.GOARCH+".deb")
	l.bare("peer", "bash")

	// Overlays keep the installation off the real machine. dpkg's configuration is removed because, in a container, it
	// leaves manual pages out.
	desk.Root(`set -e; for dir in /usr /var /etc/dpkg; do mkdir -p /tmp/upper$dir /tmp/work$dir; ` +
		`mount -t overlay -o lowerdir=$dir,upperdir=/tmp/upper$dir,workdir=/tmp/work$dir none $dir; done
		rm -f /etc/dpkg/dpkg.cfg.d/*; dpkg -i hecate_*.deb`)

	expect(t, desk.Try("hecate version"), 0, versionLine("."))
	expect(t, desk.Try("hecate add --yes peer && hecate run --node peer hostname && "+
		"zcat /usr/share/man/man1/hecate-run.1.gz"), 0, "peer\n", "--cpus")
	expect(t, desk.Try(`bash -c '. /usr/share/bash-completion/completions/hecate; complete -p hecate'; `+
		`fish -c 'complete -C "hecate run --node p"'`), 0, "__start_hecate", "peer\tready")

	desk.Run("hecate stop")
	desk.Root("dpkg -r hecate && ! ls /usr/bin/hecate /usr/lib/hecate")
}

func TestCloneInstallsWithGo(t *testing.T) {
	l, dir := newLAN(t), t.TempDir()
	source, _ := filepath.Abs("../../..")
	if os.Getenv("HECATE_TEST_DIST") == "" {
		testutil.Lacking(t, "HECATE_TEST_DIST, which says that builds for every platform are cached")
	}

	// Commit the working tree to a new repository, clone that, and install from the clone.
	cmd := exec.Command("sh", "-ec", `git init -q origin
		git -C origin --work-tree "$1" add -A; `+
		`git -C origin -c user.name=op -c user.email=op@desk commit -qm 'The tree as it is'
		git clone -q "file://$PWD/origin" hecate; cd hecate; go install .; scripts/agents`, "sh", source)
	cmd.Dir = dir
	// -trimpath lets a build in a new directory use the cache.
	cmd.Env = append(os.Environ(), "GOBIN="+filepath.Join(dir, "bin"), "GOFLAGS=-buildvcs=auto -trimpath")
	runLocally(t, cmd)

	desk, mac := l.bare("desk", "bash"), l.bare("mac", "bash")
	setTable(desk, "")
	for name := range strings.FieldsSeq("hecate hecate-darwin-arm64") {
		desk.Install(filepath.Join(dir, "bin", name), name)
	}
	expect(t, desk.Try("hecate version"), 0, versionLine(filepath.Join(dir, "hecate")))
	expect(t, desk.Try("hecate run hostname"), 0, "desk\n")

	// The darwin agent is found and sent. It cannot run, because the host is not really a Mac.
	fakeUname(mac, "Darwin arm64")
	expect(t, desk.Try("hecate add --yes mac"), 1, "installing the agent", "this build does not run there")
}

func TestPurgeRemovesEverythingButRefusesToLoseData(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.pair("")
	other := l.host("other", "bash")
	desk.Run("hecate run 'echo result >file; echo log' && hecate run --executor tmux true")

	other.Run("hecate add --yes peer")
	expect(t, desk.Try("hecate remove --purge --force peer"), 1, "another coordinator uses it")
	other.Run("hecate remove peer")
	desk.Await("hecate remove --purge peer 2>&1", "files of 1 job that nobody has fetched")

	expect(t, desk.Try("hecate get 1 && hecate remove --purge peer"), 0, "all that hecate had put there")
	peer.Await("find . /tmp -ipath '*hecate*'; pgrep -u op -a 'hecate|tmux'; echo end", `\Aend`)
}

func TestUnsupportedPeerIsListedAndGetsNoJobs(t *testing.T) {
	l := newLAN(t)
	desk, bsd := l.host("desk", "bash"), l.bare("bsd", "bash")
	fakeUname(bsd, "FreeBSD amd64")
	const reason = "it runs FreeBSD amd64, for which hecate has no agent"
	expect(t, desk.Try("hecate add --yes bsd"), 1, reason)
	expect(t, desk.Try("hecate nodes; hecate route --node bsd"), 69, reason, "bsd: fits, but has no executor")
}

func TestDoctorSuggestsACureForEachFailure(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Await("hecate doctor; echo $?",
		`ok +ssh +OpenSSH(?s:.*)ok +keys(?s:.*)ok +multicast +it works on eth0(?s:.*)`+
			`ok +node peer +ready, with ssh and tmux.*\n0`)

	// Break four things: the peer's link, the key's mode, the table and multicast.
	peer.Unplug()
	desk.Run("chmod 644 .ssh/id_ed25519; echo nonsense >>.config/hecate/routing.toml")
	desk.Root("ip link set eth0 multicast off")
	desk.Await("hecate doctor; echo $?",
		`failed +keys.*\n +cure: run .chmod 600(?s:.*)`+
			`failed +table +.*routing.toml:\d.*\n +cure: (?s:.*)`+
			`warning +multicast.*\n +cure: (?s:.*)`+
			`failed +node peer.*\n +cure: \w.*\n1`)

	expect(t, desk.Try("HECATE_HOME=/proc/x PATH=/usr/local/bin hecate doctor --json"), 1,
		"apt install openssh-client", "apt install tmux", "set HECATE_HOME")
}

// These hosts have no systemd. A fake systemctl records its calls, and the test runs the unit's ExecStart itself.
func TestServiceStartsTheAgentAndTheCoordinator(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Write("systemctl", "#!/bin/sh\necho \"$*\" >>~/calls\n")
	desk.Install(desk.Path("systemctl"), "systemctl")
	desk.Install(desk.Path("systemctl"), "loginctl")
	desk.Run("hecate drain desk && hecate submit '" + gate + "' && " +
		"hecate submit --after 1 touch /home/op/second && hecate agent --install")
	desk.Await("hecate jobs 1", "running")

	// After the reboot, job 2 runs although no client has started the coordinator.
	desk.PowerOff()
	desk.PowerOn()
	openGate(peer)
	desk.Run(`eval "setsid -f $(sed -n 's/^ExecStart=//p' .config/systemd/user/hecate.service)" >/dev/null 2>&1`)
	peer.Await("ls", "second")

	expect(t, desk.Try("hecate agent --uninstall; cat calls; ! ls .config/systemd/user/hecate.service"), 0,
		"enable-linger", "--user enable hecate.service", "--user disable --now hecate.service")
}
