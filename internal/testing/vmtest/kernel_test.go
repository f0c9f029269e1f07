//go:build vm && linux

package vmtest

import (
	"encoding/json"
	"testing"

	"hecate/internal/render/text"
)

// shown is the part of `hecate show --json` that these tests read.
type shown struct {
	State, Reason string
	Work          float64 `json:"work_s"`
	Usage         struct {
		Peak   int64  `json:"peak_rss_bytes"`
		Method string `json:"memory_method"`
	}
}

// outcome submits a job with these words, and returns how it ended.
func (u user) outcome(words string) shown {
	u.t.Helper()
	return u.ending(u.run("hecate submit " + words))
}

func (u user) ending(id string) (job shown) {
	u.t.Helper()
	u.try("hecate wait " + id)
	if err := json.Unmarshal([]byte(u.run("hecate show --json "+id)), &job); err != nil {
		u.t.Fatal(err)
	}
	return job
}

func python(program string) string { return " -- python3 -c " + text.Quote(program) }

func TestACgroupHoldsAJobToItsMemory(t *testing.T) {
	m := boot(t)
	node := m.user("ann")
	desk := m.desk(node, "")
	node.run("head -c 400M /dev/zero >big")
	m.root().run("sync && echo 3 >/proc/sys/vm/drop_caches") // so that the job is charged for the pages
	const mb = 1 << 20
	for _, c := range []struct {
		name, words, state string
		least, most        int64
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
		{"too much in a child", "--mem 100M " + text.Quote(`python3 -c 'b"x" * (300 << 20)'; sleep 600`), "failed", 100 * mb, 110 * mb},
		{"shared memory", "--mem 100M 'head -c 300M /dev/zero >/dev/shm/held'", "failed", 100 * mb, 110 * mb},
		{"a job after a kill", "--mem 100M" + python(`b"x" * (50 << 20)`), "done", 45 * mb, 100 * mb},
	} {
		job := desk.outcome("--node n " + c.words)
		if job.State != c.state || job.Usage.Method != "cgroup" || job.Usage.Peak < c.least || job.Usage.Peak > c.most {
			t.Errorf("%s: got %+v, want %s with %d to %d MB", c.name, job, c.state, c.least/mb, c.most/mb)
		}
	}
	desk.expect("hecate show 3", 0, "killed for needing more memory; it asked for 100 MB", "by its cgroup")

	// A process that has left its parent, its session and its environment is still the job's, even once the keeper is dead.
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

func TestASteppedClockChangesNoDuration(t *testing.T) {
	m := boot(t)
	node := m.user("ann")
	desk := m.desk(node, "")
	for _, step := range []string{"+3 hours", "-6 hours"} {
		node.run("rm -f go")
		id := desk.run("hecate submit --node n --time 1h " + gated)
		desk.await("hecate logs "+id, "begun")
		next := desk.run("hecate submit --node n --max-wait 1h --after " + id + " true")
		m.root().run("date -s '" + step + "'")
		desk.expect("hecate run --node n echo alive", 0, "alive")
		node.run("touch go")
		if job := desk.ending(id); job.State != "done" || job.Work <= 0 || job.Work > patience.Seconds() {
			t.Errorf("after %s: %+v", step, job)
		}
		if job := desk.ending(next); job.State != "done" {
			t.Errorf("after %s, a waiting job: %+v", step, job)
		}
		desk.expect("hecate triage --since 12h | grep -c -e node-down -e reboot", 1, "^0$")
	}
}
