//go:build vm && linux

package vmtest

import (
	"testing"

	"hecate/internal/render/text"
)

func TestACgroupEnforcesAJobsMemoryLimit(t *testing.T) {
	m := boot(t)
	node := m.user("ann")
	desk := m.desk(node, "")
	node.run("head -c 400M /dev/zero >big")
	m.root().run("sync && echo 3 >/proc/sys/vm/drop_caches") // so that the job is charged for the pages
	const mb = 1 << 20
	for _, c := range []struct {
		name, args, state string
		least, most       int64
	}{
		{"a forked pool", "--mem 450M" + python(`
import multiprocessing as mp
held = b"x" * (300 << 20)
for _ in range(6):
    with mp.Pool(8) as pool: pool.map(abs, range(64))`), "done", 300 * mb, 450 * mb},
		{"a mapped file", "--mem 200M" + python(`
import mmap
f = open("/home/ann/big"); m = mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ)
sum(m[i] for i in range(0, len(m), 4096))`), "done", 1, 100 * mb},
		{"too much", "--mem 100M" + python(`b"x" * (300 << 20)`), "failed", 100 * mb, 110 * mb},
		{"too much in a child", "--mem 100M " + text.Quote(`python3 -c 'b"x" * (300 << 20)'; sleep 600`),
			"failed", 100 * mb, 110 * mb},
		{"shared memory", "--mem 100M 'head -c 300M /dev/zero >/dev/shm/held'", "failed", 100 * mb, 110 * mb},
		{"a job after a kill", "--mem 100M" + python(`b"x" * (50 << 20)`), "done", 45 * mb, 100 * mb},
	} {
		job := desk.submitAndWait("--node n " + c.args)
		peak := job.Usage.Peak
		if job.State != c.state || job.Usage.Method != "cgroup" || peak < c.least || peak > c.most {
			t.Errorf("%s: got %+v, want %s with %d to %d MB", c.name, job, c.state, c.least/mb, c.most/mb)
		}
	}
	desk.expect("hecate show 3", 0, "killed for needing more memory; it asked for 100 MB", "by its cgroup")

	// A process with a new parent, session and environment is still killed with its job, even if the keeper is dead.
	id := desk.run("hecate submit --node n 'env -i setsid -f sleep 7777; echo $PPID; sleep 7777'")
	node.run("kill -9 " + desk.await("hecate logs "+id, `^\d+$`))
	desk.expect("hecate wait "+id, 125)
	node.await("pgrep -c -x sleep", "^0$")
}

func TestSwappingIsFound(t *testing.T) {
	m := boot(t)
	desk, root := m.desk(m.user("ann"), ""), m.root()
	desk.await("hecate nodes", "^n +ready")
	root.run("fallocate -l 512M /swap && chmod 600 /swap && mkswap /swap && swapon /swap")
	root.run("systemd-run --unit hog -p MemoryMax=60M" + python(`
held = bytearray(200 << 20)
while True:
    for i in range(0, len(held), 4096): held[i] ^= 1`))
	desk.await("hecate triage n", "swapping")
	root.run("systemctl stop hog")
	desk.await("hecate triage n | grep -c 'memory swapping'", "^0$")
}

func TestSettingTheClockChangesNoDuration(t *testing.T) {
	m := boot(t)
	node := m.user("ann")
	desk := m.desk(node, "")
	for _, step := range []string{"+3 hours", "-6 hours"} {
		node.run("rm -f go")
		id := desk.run("hecate submit --node n --time 1h " + blockingJob)
		desk.await("hecate logs "+id, "begun")
		next := desk.run("hecate submit --node n --max-wait 1h --after " + id + " true")
		m.root().run("date -s '" + step + "'")
		desk.expect("hecate run --node n echo alive", 0, "alive")
		node.run("touch go")
		if job := desk.waitFor(id); job.State != "done" || job.Work <= 0 || job.Work > waitLimit.Seconds() {
			t.Errorf("after %s: %+v", step, job)
		}
		if job := desk.waitFor(next); job.State != "done" {
			t.Errorf("after %s, a waiting job: %+v", step, job)
		}
		desk.expect("hecate triage --since 12h | grep -c -e node-down -e reboot", 1, "^0$")
	}
}
