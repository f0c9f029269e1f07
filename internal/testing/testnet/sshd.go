//go:build linux

package testnet

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const sshdConfig = `HostKey /run/host_key
PidFile none
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
MaxStartups 100
`

const (
	// systemShadow has the lines of /etc/shadow for every user but "op".
	systemShadow = "root:*:20000::::::\nsshd:*:20000::::::\nop2:*:20000::::::\nop3:*:20000::::::\n"
	// noPassword is the part of a line of /etc/shadow after the name, for a user who can log in only with a key.
	noPassword = "*:20000::::::"
)

// ConfigureSSH restarts the host with settings that override the defaults in its sshd_config. shadow is the user's line
// in /etc/shadow, without the name.
func (h *Host) ConfigureSSH(settings, shadow string) {
	h.PowerOff()
	h.writeSSHDFiles(settings, shadow)
	h.PowerOn()
}

func (h *Host) writeSSHDFiles(settings, shadow string) {
	config := settings + "\n" + h.lan.SSHDSettings + "\n" + sshdConfig // sshd uses the first value of each setting
	h.lan.write(filepath.Join(h.dir, "sshd_config"), config, 0o644)
	h.lan.write(filepath.Join(h.dir, "etc", "shadow"), systemShadow+"op:"+shadow+"\n", 0o644)
}

// NewHostKey replaces the host key. sshd uses the new key from the next PowerOn.
func (h *Host) NewHostKey() {
	key := filepath.Join(h.dir, "host_key")
	_ = os.Remove(key)
	h.lan.must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key))
}

// Fingerprint returns the fingerprint of the host key.
func (h *Host) Fingerprint() string {
	out, err := exec.Command("ssh-keygen", "-l", "-f", filepath.Join(h.dir, "host_key.pub")).Output()
	h.lan.check(err)
	return strings.Fields(string(out))[1]
}

// SSHLog returns everything that the host's sshd has logged.
func (h *Host) SSHLog() string { return h.lan.read(filepath.Join(h.dir, "sshd.log")) }
