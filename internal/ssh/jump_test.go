package ssh

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hecate/internal/host/statedir"
	"hecate/internal/ssh/sshdest"
)

// behindJumpHost configures a host "node" behind a host "jump", and returns the jump host's key. The jump host is a
// real sshd on a pipe, which refuses every login. No network is used, and the user's ~/.ssh is not read.
func behindJumpHost(t *testing.T) HostKey {
	realSSH, err := exec.LookPath("ssh")
	if err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	keygen := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", dir+"/key")
	if out, err := keygen.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	sshd := "/usr/sbin/sshd -f /dev/null -h " + dir + "/key"
	if os.Geteuid() == 0 { // as root, sshd needs a directory in /run
		sshd = "unshare --user " + sshd
	}
	if out, err := exec.Command("/bin/sh", "-c", sshd+" -t").CombinedOutput(); err != nil {
		t.Skipf("sshd cannot run here: %s", out)
	}
	const config = `Host node
ProxyJump jump
Host jump
ProxyCommand %s -i
Host *
UserKnownHostsFile %s/known_hosts
IdentityFile none
PreferredAuthentications none
`
	for name, content := range map[string]string{
		"config": fmt.Sprintf(config, sshd, dir),
		"ssh":    fmt.Sprintf("#!/bin/sh\nexec %s -F %s/config \"$@\"\n", realSSH, dir),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	public, err := os.ReadFile(dir + "/key.pub")
	if err != nil {
		t.Fatal(err)
	}
	return HostKey{Line: "jump " + strings.TrimSpace(string(public))}
}

func TestAJumpHostIsKnownByAKeyThatHecateRecorded(t *testing.T) {
	key := behindJumpHost(t)
	home := filepath.Join(t.TempDir(), "100% odd") // ssh gives both % and a space a meaning
	if err := os.Mkdir(home, 0o700); err != nil {
		t.Fatal(err)
	}
	client := Client{Home: statedir.Dir{Root: home, Machine: home, Sockets: home}}
	expectFailure := func(want string) {
		t.Helper()
		_, err := client.Connect(t.Context(), Target{Dest: sshdest.Dest{Host: "node"}}, func(string) {})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
	expectFailure("run `ssh jump` once and accept that key, then run `hecate add` for this node again")
	if err := client.Trust(key); err != nil {
		t.Fatal(err)
	}
	expectFailure("@jump: Permission denied") // so the key was accepted
}
