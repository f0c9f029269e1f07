//go:build vm && linux

package vmtest

import "testing"

// mountNFS exports /srv/export, and mounts it at /nfs with the client's usual caching.
func (m *machine) mountNFS() {
	m.t.Helper()
	//nolint:misspell // the name of a program
	m.root().run(`mkdir -p /nfs && mkdir -p -m 1777 /srv/export &&
		exportfs -o rw,no_root_squash,no_subtree_check 127.0.0.1:/srv/export &&
		systemctl start nfs-server && { echo Y >/proc/fs/nfsd/v4_end_grace; mount -t nfs 127.0.0.1:/srv/export /nfs; }`)
}

func TestAHomeOnNFS(t *testing.T) {
	m := boot(t)
	m.mountNFS()
	node := m.user("ann")
	desk := m.desk(node, "")
	m.root().run("usermod -m -d /nfs/ann ann && usermod -m -d /nfs/desk " + desk.name)
	desk.write("project/in", "sent\n")
	desk.expect("cd project && git init -q && hecate run --node n --out out 'cp in out; pwd' && cat out",
		0, "^/nfs/ann/", "^sent$")
	desk.expect("hecate run --node n --array 1-50 'echo $HECATE_TASK_ID' | sort -u | wc -l", 0, "^50$")
	desk.expect("hecate run --node n --executor tmux echo pane", 0, "pane")

	id := desk.run("hecate submit --node n " + blockingJob)
	desk.await("hecate logs "+id, "begun")
	m.root().run("pkill -9 -f 'hecate (agent|coordinator)' || true")
	node.run("touch go")
	desk.expect("hecate wait "+id+" && hecate logs "+id, 0, "ended")
	desk.expect("hecate remove --purge --force n 2>&1; hecate doctor", 0)
}

func TestAHungMountIsFoundAndStopsNoOtherJob(t *testing.T) {
	m := boot(t)
	m.mountNFS()
	desk, root := m.desk(m.user("ann"), ""), m.root()
	desk.run("hecate run --node n true")
	const rule = " INPUT -p tcp --dport 2049 -j DROP"
	root.run("iptables -A" + rule)
	stuck := desk.run("hecate submit --node n 'echo begun; touch /nfs/file'")
	desk.await("hecate triage n", "mount-hung.*/nfs")
	desk.expect("hecate run --node n echo alive", 0, "alive")
	desk.expect("hecate cancel "+stuck+" && hecate wait "+stuck, 130)
	root.run("iptables -D" + rule)
	desk.await("hecate triage n | grep -c 'mount-hung:'", "^0$")
}
