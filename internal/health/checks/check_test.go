package checks_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/job"
	"hecate/internal/ssh"
	"hecate/profile"
)

// scenario is the healthy machine with something changed. want begins the check's verdict.
type scenario struct {
	code  checks.Code
	want  string
	edits []string
	// change is applied before each of so many exams.
	change func(*checks.Exam)
	times  int
}

func tree(code checks.Code, want string, edits ...string) scenario {
	return scenario{code: code, want: want, edits: edits}
}

func state(code checks.Code, want string, change func(*checks.Exam)) scenario {
	return scenario{code: code, want: want, change: change}
}

func (s scenario) over(times int) scenario {
	s.times = times
	return s
}

// beside gives the node's peers a level.
func (s scenario) beside(level float64) scenario {
	s.change = func(e *checks.Exam) { e.Peers = func() (float64, bool) { return level, true } }
	return s
}

const (
	quiet   = "quiet"
	logLine = "eth0: renamed from veth1"
	idle    = "{900000|903600} => 900000"
)

func lasting(seconds ...float64) (times []time.Duration) {
	for _, s := range seconds {
		times = append(times, time.Duration(s*float64(time.Second)))
	}
	return times
}

func array(own checks.Outcomes, change func(*checks.Exam)) func(*checks.Exam) {
	return func(e *checks.Exam) {
		others := checks.Outcomes{Times: lasting(1, 1.1, 0.9, 1.2), Ended: []bool{true, true, true, true}}
		if e.Swarm.Work = []checks.Work{{Array: 7, ByNode: map[string]checks.Outcomes{"n1": own, "n2": others, "n3": others}}}; change != nil {
			change(e)
		}
	}
}

func down(problem ssh.Problem, resting bool) func(*checks.Exam) {
	return func(e *checks.Exam) {
		e.Failure, e.LastHeard, e.Resting = &ssh.Failure{Problem: problem, Said: "no answer"}, noon.Add(-4*time.Minute), resting
	}
}

func hog(own bool) func(*checks.Exam) {
	return func(e *checks.Exam) {
		e.Sample.Foreign, e.Sample.Heaviest = new(0.9), []profile.Process{{Name: "miner", PID: 42, Cores: 3.6, Own: own}}
	}
}

var scenarios = []scenario{
	tree("throttled", "warning: its processor is slowed by heat [50/s throttle events the fastest core is at 2400 of 3800 MHz]", "70002 => 70500"),
	tree("throttled", "warning: its busy cores run at 21% of their top speed", "|2400000 => |800000"),
	tree("throttled", quiet, "|2400000 => |800000", idle),
	tree("throttled", "unchecked: its processor shows no", "cpu0/ => other/"),
	state("gpu-throttled", "warning: GPU 0 is slowed: thermal [GPU 0 is a A100 at 70 C]", func(e *checks.Exam) { e.Sample.GPUs[0].Throttles = []string{"power cap", "thermal"} }),
	state("gpu-throttled", "unchecked: its GPUs give no reading", func(e *checks.Exam) { e.Sample.GPUs[0].Live = false }),
	tree("gpu-errors", "warning: 1 GPU error in the last 15m [3 uncorrected memory errors since the driver was loaded the kernel said: NVRM: Xid (PCI:0000:3b:00): 79]",
		logLine+" => NVRM: Xid (PCI:0000:3b:00): 79"),
	state("gpu-errors", "warning: 2 GPU errors", func(e *checks.Exam) { e.Sample.GPUs[0].Uncorrected++ }).over(3),
	state("gpu-errors", "critical: its GPU driver fails", func(e *checks.Exam) { e.Profile.Host.GPUError = "a card has fallen off the bus" }),
	state("cpu-hog", "warning: miner hogs its cores [work that is not hecate's takes 90% of 4 cores miner (pid 42) uses 360% of a core]", hog(false)),
	state("cpu-hog", quiet, hog(true)),
	tree("run-queue", "warning: 40 threads want its 4 cores [10 runnable threads a core something waited for a core 12% of the time]", "running 6 => running 41"),
	tree("cpu-steal", "warning: its hypervisor takes 33% of its time", "600020 => 602000"),
	tree("cpu-steal", quiet, "600020 => 600440"),
	tree("cpu-steal", quiet, "600020 => 600440").beside(0.09),
	tree("cpu-steal", "warning: its hypervisor takes 10% of its time [steal time is 10% now 1% on its peers]", "600020 => 600440").beside(0.01),
	tree("system-time", "warning: the kernel takes 94% of its cores", "200200 => 203000", idle),
	tree("system-time", quiet, "200200 => 203000", idle, "2935 => 22935"),
	tree("numa-remote", "warning: 75% of new memory comes from another socket", "80060000 => 82700000"),
	tree("numa-remote", "unchecked: it has one NUMA node", "node1/ => other/"),
	state("oversubscribed", "warning: job 7 runs 32 busy threads on 4 cpus", func(e *checks.Exam) { e.Now.Jobs[0].Busy = 32 }),
	state("oversubscribed", quiet, func(e *checks.Exam) { e.Now.Jobs[0].Busy, e.Jobs[0].CPUs = 3, 1 }),
	state("slow-benchmark", "warning: it benchmarks well below its own past [compute 35% below", func(e *checks.Exam) { e.Slowdown = "compute 35% below its usual" }),

	tree("swapping", "warning: it is swapping", "9000001 => 9050000"),
	tree("swapping", "critical: it is swapping", "9000001 => 9050000", "700010000 => 706000000"),
	tree("memory-pressure", "warning: it waits for memory 20% of the time", "700010000 => 702000000"),
	tree("memory-pressure", "unchecked: its kernel keeps no pressure figures", "proc/pressure/ => other/"),
	tree("oom-kills", "warning: the kernel killed for lack of memory [2 OOM kills in the last 15m the kernel said: Out of memory: Killed process 77 (fit)]",
		"|17} => |19}", logLine+" => Out of memory: Killed process 77 (fit)"),
	tree("oom-kills", "unchecked: /proc/vmstat has no oom_kill", "oom_kill => other"),
	tree("ecc-errors", "warning: 3 memory errors in the last 15m [4203 corrected and 1 uncorrected since it booted]", "|4200 => |4203"),
	tree("ecc-errors", "critical: 1 memory error", "{1|1} => {1|2}"),
	tree("ecc-errors", quiet, "|4200 => |0"), // the counter was reset
	tree("ecc-errors", "unchecked: it has no ECC memory", "edac/ => other/"),

	tree("io-wait", "warning: it waits for storage 34% of the time", "700080 => 702000"),
	tree("io-wait", "warning: it waits for storage 60% of the time", "800300000 => 806000000"),
	tree("disk-saturated", "warning: nvme0n1 is saturated: a request takes 71ms [nvme0n1 is 99% busy", "|804000} => |2800000}"),
	tree("disk-saturated", quiet, "|804000} => |2800000}", "609900 => 603000"),
	tree("tiny-writes", "warning: nvme0n1 takes 800 writes a second, of 4 KB", "94096000 => 90064000"),
	tree("tiny-writes", quiet, "94096000 => 90064000", "2935 => 4935"),
	tree("disk-full", "warning: / is 93% full [/ has 2.8 GB free of 40 GB it holds hecate's state", "|60000000000 => |3000000000"),
	tree("disk-full", "critical: / is 99% full [/ has 954 MB free of 93.1 GB it grows by 5.5 GB/s", "|40000000000 => |99000000000", "|60000000000 => |1000000000"),
	tree("disk-full", "critical: /media/my data is 100% full", "data 1000 9000 => data 1000 0"),
	tree("inodes-full", "critical: / has used 100% of its inodes [/ has room for 12 more files", "|5600000 => |12"),
	tree("mount-hung", "critical: /home does not answer [/home (nfs4) answers: stale", "/home 92000000000000 8000000000000 0 0 => /home stale"),
	state("mount-hung", "critical: / does not answer [/ (ext4) has not answered for 12s]", func(e *checks.Exam) { e.Now.Mounts[0].Silent = 12 * time.Second }),
	tree("mount-readonly", "critical: /media/my data has turned read-only", "{rw|rw},attr2 => ro,attr2"),
	tree("mount-readonly", "critical: /media/my data has turned read-only", "{rw|rw} => {rw|ro}"),
	tree("metadata-storm", "warning: 9000/s metadata calls go to /home", "5003000 => 5090000"),
	tree("metadata-storm", "warning: 5010/s metadata calls go to scratch", "9000400 => 9050000"),
	tree("metadata-storm", "unchecked: it mounts no NFS or Lustre", "nfs4 statvers=1.1 => ext4\n-- other --", "proc/fs/lustre => elsewhere"),
	tree("fs-retransmits", "warning: calls to /home time out [50 calls", "190900 => 190950"),
	tree("fs-retransmits", "warning: calls to scratch time out [12 calls", "|310 => |322"),
	tree("lustre-imbalance", "warning: the targets of scratch are unevenly filled [OST0000 is 95% full, against a mean of 68% over 2 targets", "{500000|500000} => 50000"),
	tree("lustre-imbalance", quiet, "{500000|500000} => 50000", "{600000|600000} => 100000"),

	tree("nic-drops", "warning: eth0 loses 4.8% of its packets [500/s drops and 0/s errors", "90010 => 95000"),
	tree("nic-drops", "warning: eth0 loses 0.05% of its packets [1/s drops and 4/s errors", "|4000} => |4040}"),
	tree("nic-drops", quiet, "90010 => 90300"),
	tree("nic-drops", "warning: eth0 loses 0.3%", "90010 => 90300").beside(0.0001),
	tree("tcp-retransmits", "warning: it sends 17% of its TCP segments again", "9000287 => 9010227"),
	tree("ib-link", "critical: InfiniBand port mlx5_0/1 is DOWN", "|4: ACTIVE => |1: DOWN"),
	tree("ib-link", "warning: InfiniBand port mlx5_0/1 is INIT", "4: ACTIVE => 2: INIT"),
	tree("ib-link", "unchecked: it has no InfiniBand", "class/infiniband => other"),
	tree("ib-errors", "warning: InfiniBand port mlx5_0/1 has errors [400 symbol", "6001 => 6400"),
	tree("ib-congestion", "warning: InfiniBand port mlx5_0/1 is held up", "800010000000 => 809000000000"),
	tree("ib-congestion", "warning: InfiniBand port mlx5_0/1 is held up", "|700} => |900}"),
	tree("slow-link", "warning: eth0 has fallen to 100 Mb/s", "|10000} => |100}"),
	state("slow-link", quiet, func(e *checks.Exam) { e.Trip = 200 * time.Millisecond }).over(30),
	state("slow-link", "warning: a round trip to it takes 200ms [the median round trip over SSH is 200ms usually 1ms here]", func(e *checks.Exam) {
		if e.Swarm.Now.Sub(noon) > 2*time.Minute {
			e.Trip = 200 * time.Millisecond
		}
	}).over(30),
	tree("flapping-link", "warning: its link keeps dropping [its carrier or its connection was lost 4 times", "|88} => |96}"),
	state("flapping-link", quiet, func(e *checks.Exam) { e.Drops++ }).over(2),
	state("flapping-link", "warning", func(e *checks.Exam) { e.Drops++ }).over(3),
	state("slow-dns", "warning: name lookups are slow [looking up n2 took 5s", func(e *checks.Exam) { e.Lookups["n2"] = 5 * time.Second }),

	tree("kernel-errors", quiet, logLine+" => nvme nvme0: I/O 12 QID 3 timeout, aborting"),
	tree("kernel-errors", "warning: its kernel keeps logging disk errors [3 lines at 3 moments in the last 15m the last: nvme nvme0: I/O 12",
		logLine+" => nvme nvme0: I/O 12 QID 3 timeout, aborting").over(3),
	tree("kernel-errors", "warning: its kernel keeps logging hardware errors [3 lines at 3 moments in the last 15m the last: mce: [Hardware Error]: Machine check events logged]",
		"dev/kmsg => var/log/kern.log", "6,902,864001000000,-;"+logLine+" => Mar  1 12:00:00 n1 kernel: [ 8640.123456] mce: [Hardware Error]: Machine check events logged").over(3),
	tree("kernel-errors", "unchecked: no right to read the kernel log", "dev/kmsg => other"),
	state("clock-skew", "warning: its clock is 1m30s ahead of this machine's", func(e *checks.Exam) { e.Now.Clock = noon.Add(90 * time.Second) }),
	state("clock-skew", "critical: its clock is 1h behind", func(e *checks.Exam) { e.Now.Clock = noon.Add(-time.Hour - time.Second) }),
	state("clock-skew", quiet, func(e *checks.Exam) { e.Now.Clock, e.Trip = noon.Add(-3*time.Second), 3*time.Second }),
	state("version-drift", "info: its kernel or driver differs from like nodes [it has kernel 6.1.0-20 and driver 535.1; 2 of the 3 like it have kernel 6.1.0-20 and driver 550.54]",
		func(e *checks.Exam) { e.Profile.Host.GPUs[0].Driver = "535.1" }),
	state("version-drift", "unchecked: fewer than three", func(e *checks.Exam) { e.Profile.Host.Kernel, e.Profile.Host.CPU = "5.15", "Xeon" }),
	tree("logind-kills", "warning: logind kills its jobs at logout [/etc/systemd/logind.conf has", "#KillUserProcesses=yes => KillUserProcesses = Yes\r"),
	tree("logind-kills", "warning: logind kills its jobs at logout [/usr/lib/systemd/logind.conf.d/9.conf has", "{|} => -- usr/lib/systemd/logind.conf.d/9.conf --\n\ufeffKillOnlyUsers=ann op"),
	tree("logind-kills", quiet, "#Kill => KillExcludeUsers=op\nKill"),
	tree("logind-kills", "warning: logind kills its jobs at logout [the agent runs under", "session-4.scope => user@1000.service/app.slice/hecate.service"),
	tree("logind-kills", quiet, "#Kill => Kill", "session-4.scope => user@1000.service/app.slice/hecate.service\n-- var/lib/systemd/linger/op --"),
	tree("logind-kills", "warning: logind kills its jobs at logout [/etc", "#Kill => Kill", "session-4.scope => session-4.scope\n-- var/lib/systemd/linger/op --"),
	tree("logind-kills", quiet, "#Kill => Kill", "user.slice/user-1000.slice/session-4.scope => system.slice/ssh.service"),
	state("unexpected-reboot", "warning: it restarted without being drained", func(e *checks.Exam) { e.Rebooted = noon.Add(-time.Minute) }),
	state("unexpected-reboot", quiet, func(e *checks.Exam) { e.Rebooted = noon.Add(-time.Hour) }),

	state("node-down", "critical: it cannot be reached [silent for 4m, since 11:56:00 no answer 1 job may still", down(ssh.Unreachable, false)),
	state("node-down", "info: it cannot be reached, and is drained", down(ssh.Unreachable, true)),
	state("node-down", "critical: it needs a person to log in", down(ssh.NeedsLogin, false)),
	state("node-down", quiet, down(ssh.ChangedKey, false)),
	state("host-key-changed", "critical: its host key has changed", down(ssh.ChangedKey, false)),
	state("slurm-down", "warning: its cluster takes no jobs", func(e *checks.Exam) { e.ClusterTrouble = "Slurm does not answer" }),
	state("straggler", "warning: tasks of job 7 take 4.8 times as long there [a median of 5s over 3 tasks, against 1.1s over 8 elsewhere", array(checks.Outcomes{Times: lasting(4, 5, 6)}, nil)),
	state("straggler", "warning", array(checks.Outcomes{Running: lasting(9, 8)}, nil)),
	state("straggler", quiet, array(checks.Outcomes{Times: lasting(1, 1, 30)}, nil)),
	state("straggler", "warning", array(checks.Outcomes{Times: lasting(6, 6, 6), Running: lasting(2.5, 2.5)}, func(e *checks.Exam) { e.Profile.GFLOPSScalar.Value /= 1.5 })),
	state("straggler", quiet, array(checks.Outcomes{Times: lasting(4, 5, 6)}, func(e *checks.Exam) { e.Profile.GFLOPSScalar.Value = 1 })),
	state("failing-node", "warning: it fails what succeeds elsewhere [3 of its last 4 tasks of job 7 failed (job 7_3: exit 1), against 0 of 8 elsewhere]",
		array(checks.Outcomes{Ended: []bool{false, true, false, false}, Failed: job.Ref{Job: 7, Task: 3}, How: "exit 1"}, nil)),
	state("failing-node", quiet, array(checks.Outcomes{Ended: []bool{false, false, false}}, func(e *checks.Exam) { e.Swarm.Work[0].ByNode["n2"].Ended[0] = false })),
	state("failing-node", quiet, array(checks.Outcomes{Ended: []bool{false, false, false, true, true, true}}, nil)),
	state("job-stalled", "warning: job 7 has done nothing for 1m", func(e *checks.Exam) { e.Now.Jobs[0].CPU += time.Millisecond }).over(14),
	state("job-stalled", quiet, func(e *checks.Exam) { e.Now.Jobs[0].Moved++ }).over(14),
	state("job-stalled", quiet, func(e *checks.Exam) { e.Jobs[0].Interactive = true }).over(14),
	state("watch-list", "info: it is on the watch list, with 2 faults in a day", func(e *checks.Exam) { e.Watch.Faults = append(e.Watch.Faults, checks.Fault{}) }).over(2),
	state("queue-growing", "warning: the queue only grows: 40 jobs wait", func(e *checks.Exam) { e.Swarm.Queued++ }).over(40),
	state("queue-growing", quiet, func(e *checks.Exam) { e.Swarm.Queued = min(e.Swarm.Queued+100, 500) }).over(40),
	state("table-broken", "critical: routing.toml is broken", func(e *checks.Exam) { e.Swarm.TableError = "routing.toml:3: no" }),
	state("state-unsaved", "critical: the queue cannot be saved", func(e *checks.Exam) { e.Swarm.StoreError = "disk full" }),
	state("notify-failing", "warning: the notify command fails", func(e *checks.Exam) { e.Swarm.NotifyError = "exit 1" }),
}

func TestScenarios(t *testing.T) {
	for _, s := range scenarios {
		t.Run(string(s.code), func(t *testing.T) {
			verdict := repeat(checks.Find(s.code), newMachine(t, s.edits...).exam(), s.times, s.change)
			if got := words(verdict); !strings.HasPrefix(got, s.want) {
				t.Errorf("with %q:\ngot  %s\nwant %s", s.edits, got, s.want)
			}
			for _, symptom := range verdict.Symptoms {
				if len(symptom.Evidence) == 0 || symptom.Cause == "" || symptom.Next == "" {
					t.Errorf("something is missing from %+v", symptom)
				}
			}
		})
	}
}

func TestAHealthyBusyMachineWithATroubledPastIsCheckedAndQuiet(t *testing.T) {
	for _, c := range checks.All {
		e := newMachine(t).exam()
		if got := words(repeat(c, e, 20, func(e *checks.Exam) { e.Now.Jobs[0].CPU += time.Second })); got != quiet {
			t.Errorf("%s: %s", c.Code, got)
		}
	}
}

func TestEventsClearAfterAQuarterOfAnHour(t *testing.T) {
	e, c := newMachine(t, "|17} => |18}").exam(), checks.Find("oom-kills")
	repeat(c, e, 1, nil)
	e.Before = e.Now
	if during, after := words(repeat(c, e, 170, nil)), words(repeat(c, e, 20, nil)); !strings.HasPrefix(during, "warning") || after != quiet {
		t.Errorf("got %q, and then %q", during, after)
	}
}

func TestEveryCheckIsProvokedAndInTheRunbook(t *testing.T) {
	runbook, err := os.ReadFile("../../../docs/runbook.md")
	must(t, err)
	for _, c := range checks.All {
		if !slices.ContainsFunc(scenarios, func(s scenario) bool {
			return s.code == c.Code && s.want != quiet && !strings.HasPrefix(s.want, "unchecked")
		}) {
			t.Errorf("no scenario makes %s fire", c.Code)
		}
		if !strings.Contains(string(runbook), "\n### "+string(c.Code)+"\n") {
			t.Errorf("the runbook has no entry for %s", c.Code)
		}
	}
	if entries := strings.Count(string(runbook), "\n### "); entries != len(checks.All) {
		t.Errorf("the runbook has %d entries for %d checks", entries, len(checks.All))
	}
}

// A ring of findings that hid each other would show none of them.
func TestNoFindingHidesItsOwnCause(t *testing.T) {
	var descend func(path []checks.Code)
	descend = func(path []checks.Code) {
		for _, code := range checks.Find(path[len(path)-1]).Hides {
			if code != "*" && (checks.Find(code) == nil || slices.Contains(path, code)) {
				t.Fatalf("%v hides %s", path, code)
			} else if code != "*" {
				descend(append(slices.Clip(path), code))
			}
		}
	}
	for _, code := range checks.Codes() {
		descend([]checks.Code{code})
	}
}
