package checks_test

import (
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/health/ranks"
	"hecate/internal/health/sampler"
	"hecate/internal/job"
	"hecate/internal/share"
	"hecate/internal/ssh"
	"hecate/profile"
)

// scenario is the healthy machine with something changed, and the result that a check should give.
type scenario struct {
	// edits are applied to the fixture. See newMachine.
	edits []string
	// change is called before each run.
	change func(*evaluation)
	runs   int
	// headline and evidence are prefixes of the expected headline and of the first lines of evidence.
	headline string
	evidence []string
}

type evaluation = checks.Evaluation

func files(edits ...string) scenario { return scenario{edits: edits} }

func state(change func(*evaluation)) scenario { return scenario{change: change} }

// intruder puts a process of op3 on a card.
func intruder(taken checks.Taken) scenario {
	card := profile.GPU{UUID: "GPU-1", Foreign: "python", Processes: []profile.GPUProcess{{PID: 7, User: "op3"}}}
	return state(func(e *evaluation) {
		e.Sample, e.Taken = &profile.Sample{GPUs: []profile.GPU{card}}, []checks.Taken{taken}
	})
}

func (s scenario) times(runs int) scenario {
	s.runs = runs
	return s
}

func (s scenario) withPeersAt(level float64) scenario {
	s.change = func(e *evaluation) { e.PeerLevel = func() (float64, bool) { return level, true } }
	return s
}

// and adds a second change.
func (s scenario) and(change func(*evaluation)) scenario {
	first := s.change
	s.change = func(e *evaluation) {
		first(e)
		change(e)
	}
	return s
}

func (s scenario) gives(headline string, evidence ...string) scenario {
	s.headline, s.evidence = headline, evidence
	return s
}

const (
	// logLine is the harmless line that the fixture's kernel logs between the two readings.
	logLine = "eth0: renamed from veth1"
	// noUserTime is an edit that removes the user CPU time between the readings.
	noUserTime = "{900000|903600} => 900000"
	// These edits concern logind.
	enableKill    = "#Kill => Kill"
	asUserService = "session-4.scope => user@1000.service/app.slice/hecate.service"
	andLinger     = "\n-- var/lib/systemd/linger/op --"

	machineCheck = "mce: [Hardware Error]: Machine check events logged"
	nvmeTimeout  = "nvme nvme0: I/O 12 QID 3 timeout, aborting"
)

func seconds(values ...float64) (times []time.Duration) {
	for _, s := range values {
		times = append(times, time.Duration(s*float64(time.Second)))
	}
	return times
}

// array gives the node the outcomes of an array whose tasks take about a second and succeed on the other two nodes.
func array(own checks.Outcomes) scenario {
	return state(func(e *evaluation) {
		others := checks.Outcomes{Times: seconds(1, 1.1, 0.9, 1.2), Succeeded: []bool{true, true, true, true}}
		e.Swarm.Work = []checks.Work{{Array: 7, ByNode: map[string]checks.Outcomes{"n1": own, "n2": others, "n3": others}}}
	})
}

func down(problem ssh.Problem) scenario {
	return state(func(e *evaluation) {
		e.Failure = &ssh.Failure{Problem: problem, Said: "no answer", Advice: "try this"}
		e.LastHeard = noon.Add(-4 * time.Minute)
	})
}

func miner(startedByHecate bool) scenario {
	return state(func(e *evaluation) {
		e.Sample.Foreign = new(0.9)
		e.Sample.Heaviest = []profile.Process{{Name: "miner", PID: 42, Cores: 3.6, Own: startedByHecate}}
	})
}

func clockOffBy(offset time.Duration) scenario {
	return state(func(e *evaluation) { e.Now.Clock = noon.Add(offset) })
}

var scenarios = map[checks.Code][]scenario{
	// Compute
	"throttled": {
		files("70002 => 70500").gives("warning: the CPU is throttled because it is too hot",
			"50/s throttle events", "the fastest core is at 2400 of 3800 MHz"),
		files("|2400000 => |800000").gives("warning: busy cores run at 21% of their top speed"),
		files("|2400000 => |800000", noUserTime).gives(quiet),
		files("cpu0/ => other/").gives("unchecked: the CPU reports no"),
	},
	"gpu-throttled": {
		state(func(e *evaluation) { e.Sample.GPUs[0].Throttles = []string{"power cap", "thermal"} }).
			gives("warning: GPU 0 is throttled: thermal", "GPU 0 is a A100 at 70 C"),
		state(func(e *evaluation) { e.Sample.GPUs[0].Live = false }).gives("unchecked: its GPUs give no reading"),
	},
	"gpu-errors": {
		files(logLine+" => NVRM: Xid (PCI:0000:3b:00): 79").gives("warning: 1 GPU error in the last 15m",
			"3 uncorrected memory errors since the driver was loaded", "kernel log: NVRM: Xid (PCI:0000:3b:00): 79"),
		state(func(e *evaluation) { e.Sample.GPUs[0].Uncorrected++ }).times(3).gives("warning: 2 GPU errors"),
		state(func(e *evaluation) { e.Profile.Host.GPUError = "a card has fallen off the bus" }).
			gives("critical: the GPU driver is not working"),
	},
	"cpu-hog": {
		miner(false).gives("warning: miner is hogging the CPU",
			"processes outside hecate use 90% of 4 cores", "miner (pid 42) uses 360% of a core"),
		miner(true).gives(quiet),
	},
	"run-queue": {
		files("running 6 => running 41").gives("warning: 40 threads compete for 4 cores",
			"10 runnable threads per core", "at least one thread was waiting for a core 12% of the time"),
	},
	"cpu-steal": {
		files("600020 => 602000").gives("warning: the hypervisor takes 33% of the CPU time"),
		files("600020 => 600440").gives(quiet),
		files("600020 => 600440").withPeersAt(0.09).gives(quiet),
		files("600020 => 600440").withPeersAt(0.01).
			gives("warning: the hypervisor takes 10% of the CPU time", "steal time is 10%", "now 1% on its peers"),
	},
	"system-time": {
		files("200200 => 203000", noUserTime).gives("warning: the kernel uses 94% of the CPU time"),
		files("200200 => 203000", noUserTime, "2935 => 22935").gives(quiet), // many forks
	},
	"numa-remote": {
		files("80060000 => 82700000").gives("warning: 75% of new memory comes from another socket"),
		files("node1/ => other/").gives("unchecked: it has one NUMA node"),
	},
	"oversubscribed": {
		state(func(e *evaluation) { e.Now.Jobs[0].Busy = 32 }).gives("warning: job 7 runs 32 busy threads on 4 cpus"),
		state(func(e *evaluation) { e.Now.Jobs[0].Busy, e.Jobs[0].CPUs = 3, 1 }).gives(quiet),
	},
	"slow-benchmark": {
		state(func(e *evaluation) { e.Slowdown = "compute 35% below its usual" }).
			gives("warning: benchmarks are much slower than before", "compute 35% below"),
		state(func(e *evaluation) { e.Slowdown, e.Profile = "sent without a profile", nil }).gives(quiet),
	},

	// Memory
	"swapping": {
		files("9000001 => 9050000").gives("warning: swapping at"),
		files("9000001 => 9050000", "700010000 => 706000000").gives("critical: swapping at"),
	},
	"memory-pressure": {
		files("700010000 => 702000000").gives("warning: processes wait for memory 20% of the time"),
		files("proc/pressure/ => other/").gives("unchecked: the kernel has no pressure stall information"),
	},
	"oom-kills": {
		files("|17} => |19}", logLine+" => Out of memory: Killed process 77 (fit)").
			gives("warning: out of memory: the kernel killed a process",
				"2 OOM kills in the last 15m", "kernel log: Out of memory: Killed process 77 (fit)"),
		files("oom_kill => other").gives("unchecked: /proc/vmstat has no oom_kill"),
	},
	"ecc-errors": {
		files("|4200 => |4203").
			gives("warning: 3 memory errors in the last 15m", "4203 corrected and 1 uncorrected ECC errors since boot"),
		files("{1|1} => {1|2}").gives("critical: 1 memory error"),
		files("|4200 => |0").gives(quiet), // the counter was reset
		files("edac/ => other/").gives("unchecked: it has no ECC memory"),
	},

	// Storage
	"io-wait": {
		files("700080 => 702000").gives("warning: processes wait for storage 34% of the time"),
		files("800300000 => 806000000").gives("warning: processes wait for storage 60% of the time"),
	},
	"disk-saturated": {
		files("|804000} => |2800000}").gives("warning: nvme0n1 is saturated: a request takes 71ms", "nvme0n1 is 99% busy"),
		files("|804000} => |2800000}", "609900 => 603000").gives(quiet),
	},
	"tiny-writes": {
		files("94096000 => 90064000").gives("warning: nvme0n1 gets 800 writes a second of only 4 KB each"),
		files("94096000 => 90064000", "2935 => 4935").gives(quiet), // many forks
	},
	"disk-full": {
		files("|60000000000 => |3000000000").
			gives("warning: / is 93% full", "/ has 2.8 GB free of 40 GB", "this file system holds hecate's state"),
		files("|40000000000 => |99000000000", "|60000000000 => |1000000000").
			gives("critical: / is 99% full", "/ has 954 MB free of 93.1 GB", "usage grows by 5.5 GB/s"),
		files("data 1000 9000 => data 1000 0").gives("critical: /media/my data is 100% full"),
	},
	"inodes-full": {
		files("|5600000 => |12").gives("critical: / has used 100% of its inodes", "/ has room for 12 more files"),
	},
	"mount-hung": {
		files("/home 92000000000000 8000000000000 0 0 => /home stale").
			gives("critical: /home does not answer", "/home (nfs4) returns an error: stale"),
		state(func(e *evaluation) { e.Now.Mounts[0].HungFor = 12 * time.Second }).
			gives("critical: / does not answer", "/ (ext4) has not answered for 12s"),
	},
	"mount-readonly": {
		files("{rw|rw},attr2 => ro,attr2").gives("critical: /media/my data has turned read-only"),
		files("{rw|rw} => {rw|ro}").gives("critical: /media/my data has turned read-only"),
	},
	"metadata-storm": {
		files("5003000 => 5090000").gives("warning: 9000/s metadata calls go to /home"),
		files("9000400 => 9050000").gives("warning: 5010/s metadata calls go to scratch"),
		files("nfs4 statvers=1.1 => ext4\n-- other --", "proc/fs/lustre => elsewhere").
			gives("unchecked: it mounts no NFS or Lustre"),
	},
	"fs-retransmits": {
		files("190900 => 190950").gives("warning: calls to /home time out", "50 calls"),
		files("|310 => |322").gives("warning: calls to scratch time out", "12 calls"),
	},
	"lustre-imbalance": {
		files("{500000|500000} => 50000").gives("warning: the Lustre targets of scratch are unevenly filled",
			"OST0000 is 95% full, against a mean of 68% over 2 targets"),
		files("{500000|500000} => 50000", "{600000|600000} => 100000").gives(quiet),
	},

	// Network
	"nic-drops": {
		files("90010 => 95000").gives("warning: eth0 loses 4.8% of its packets", "500/s drops and 0/s errors"),
		files("|4000} => |4040}").gives("warning: eth0 loses 0.05% of its packets", "1/s drops and 4/s errors"),
		files("90010 => 90300").gives(quiet),
		files("90010 => 90300").withPeersAt(0.0001).gives("warning: eth0 loses 0.3%"),
	},
	"tcp-retransmits": {
		files("9000287 => 9010227").gives("warning: 17% of TCP segments are retransmitted"),
	},
	"ib-link": {
		files("|4: ACTIVE => |1: DOWN").gives("critical: InfiniBand port mlx5_0/1 is DOWN"),
		files("4: ACTIVE => 2: INIT").gives("warning: InfiniBand port mlx5_0/1 is INIT"),
		files("class/infiniband => other").gives("unchecked: it has no InfiniBand"),
	},
	"ib-errors": {
		files("6001 => 6400").gives("warning: InfiniBand port mlx5_0/1 has errors", "400 symbol"),
	},
	"ib-congestion": {
		files("800010000000 => 809000000000").gives("warning: InfiniBand port mlx5_0/1 is congested"),
		files("|700} => |900}").gives("warning: InfiniBand port mlx5_0/1 is congested"),
	},
	"slow-link": {
		files("|10000} => |100}").gives("warning: eth0 has fallen to 100 Mb/s"),
		state(func(e *evaluation) { e.RoundTrip = 200 * time.Millisecond }).times(30).gives(quiet),
		state(func(e *evaluation) {
			if e.Swarm.Now.Sub(noon) > 2*time.Minute {
				e.RoundTrip = 200 * time.Millisecond
			}
		}).times(30).
			gives("warning: a network round trip takes 200ms", "the median round trip over SSH is 200ms", "usually 1ms here"),
	},
	"flapping-link": {
		files("|88} => |96}").
			gives("warning: the network link keeps dropping", "the carrier or the SSH connection was lost 4 times"),
		state(func(e *evaluation) { e.Disconnects++ }).times(2).gives(quiet),
		state(func(e *evaluation) { e.Disconnects++ }).times(3).gives("warning"),
	},
	"slow-dns": {
		state(func(e *evaluation) { e.Lookups["n2"] = 5 * time.Second }).
			gives("warning: name lookups are slow", "looking up n2 took 5s"),
	},

	// Host
	"kernel-errors": {
		files(logLine + " => " + nvmeTimeout).gives(quiet),
		files(logLine+" => "+nvmeTimeout).times(3).gives("warning: the kernel keeps logging disk errors",
			"3 lines on 3 separate occasions in the last 15m", "most recent: "+nvmeTimeout),
		files("dev/kmsg => var/log/kern.log",
			"6,902,864001000000,-;"+logLine+" => Mar  1 12:00:00 n1 kernel: [ 8640.123456] "+machineCheck).times(3).
			gives("warning: the kernel keeps logging hardware errors", "3 lines on 3", "most recent: "+machineCheck),
		files("dev/kmsg => other").gives("unchecked: no permission to read the kernel log"),
	},
	"clock-skew": {
		clockOffBy(90 * time.Second).gives("warning: the clock is 1m30s ahead of the queue machine's"),
		clockOffBy(-time.Hour - time.Second).gives("critical: the clock is 1h behind"),
		clockOffBy(-3 * time.Second).and(func(e *evaluation) { e.RoundTrip = 3 * time.Second }).gives(quiet),
	},
	"version-drift": {
		state(func(e *evaluation) { e.Profile.Host.GPUs[0].Driver = "535.1" }).
			gives("info: the kernel or GPU driver differs from similar nodes",
				"this node has kernel 6.1.0-20 and driver 535.1; 2 of 3 similar nodes have kernel 6.1.0-20 and driver 550.54"),
		state(func(e *evaluation) { e.Profile.Host.Kernel, e.Profile.Host.CPU = "5.15", "Xeon" }).
			gives("unchecked: fewer than three"),
	},
	"logind-kills": {
		files("#KillUserProcesses=yes => KillUserProcesses = Yes\r").
			gives("warning: logind will kill jobs at logout", "/etc/systemd/logind.conf tells"),
		files("{|} => -- usr/lib/systemd/logind.conf.d/9.conf --\n\ufeffKillOnlyUsers=ann op").
			gives("warning: logind will kill jobs at logout", "/usr/lib/systemd/logind.conf.d/9.conf tells"),
		files("#Kill => KillExcludeUsers=op\nKill").gives(quiet),
		files(asUserService).gives("warning: logind will kill jobs at logout", "the agent runs under"),
		files(enableKill, asUserService+andLinger).gives(quiet),
		files(enableKill, "session-4.scope => session-4.scope"+andLinger).
			gives("warning: logind will kill jobs at logout", "/etc"),
		files(enableKill, "user.slice/user-1000.slice/session-4.scope => system.slice/ssh.service").gives(quiet),
	},
	"unexpected-reboot": {
		state(func(e *evaluation) { e.Rebooted = noon.Add(-time.Minute) }).
			gives("warning: restarted without being drained"),
		state(func(e *evaluation) { e.Rebooted = noon.Add(-time.Hour) }).gives(quiet),
	},

	// Swarm
	"node-down": {
		down(ssh.Unreachable).
			gives("critical: cannot be reached", "silent for 4m, since 11:56:00", "no answer", "1 job may still"),
		down(ssh.Unreachable).and(func(e *evaluation) { e.DrainedByOperator = true }).gives("info: cannot be reached (drained)"),
		down(ssh.NeedsLogin).gives("critical: SSH needs an interactive login"),
		down(ssh.AccountRefused).gives("critical: the SSH server refuses your account"),
		down(ssh.UnknownKey).gives("critical: the SSH host key is not trusted yet"),
		down(ssh.Duplicate).gives("critical: duplicate of another node"),
		down(ssh.ChangedKey).gives(quiet),
	},
	"host-key-changed": {
		down(ssh.ChangedKey).gives("critical: the SSH host key has changed"),
	},
	"slurm-down": {
		state(func(e *evaluation) { e.ClusterTrouble = "Slurm does not answer" }).
			gives("warning: the Slurm cluster is not accepting jobs"),
	},
	"straggler": {
		array(checks.Outcomes{Times: seconds(4, 5, 6)}).
			gives("warning: tasks of job 7 take 4.8 times as long as on other nodes",
				"a median of 5s over 3 tasks, against 1.1s over 8 elsewhere"),
		array(checks.Outcomes{Running: seconds(9, 8)}).gives("warning"),
		array(checks.Outcomes{Times: seconds(1, 1, 30)}).gives(quiet),
		array(checks.Outcomes{Times: seconds(6, 6, 6), Running: seconds(2.5, 2.5)}).
			and(func(e *evaluation) { e.Profile.GFLOPSScalar.Value /= 1.5 }).gives("warning"),
		array(checks.Outcomes{Times: seconds(4, 5, 6)}).
			and(func(e *evaluation) { e.Profile.GFLOPSScalar.Value = 1 }).gives(quiet),
	},
	"failing-node": {
		array(checks.Outcomes{
			Succeeded: []bool{false, true, false, false}, LastFailed: job.Ref{Job: 7, Task: 3}, FailureReason: "exit 1",
		}).
			gives("warning: jobs fail here but succeed on other nodes",
				"3 of the last 4 tasks of job 7 failed here (job 7_3: exit 1), against 0 of 8 elsewhere"),
		array(checks.Outcomes{Succeeded: []bool{false, false, false}}).
			and(func(e *evaluation) { e.Swarm.Work[0].ByNode["n2"].Succeeded[0] = false }).gives(quiet),
		array(checks.Outcomes{Succeeded: []bool{false, false, false, true, true, true}}).gives(quiet),
	},
	"job-stalled": {
		state(func(e *evaluation) { e.Now.Jobs[0].CPU += time.Millisecond }).times(14).
			gives("warning: job 7 has done nothing for 1m"),
		state(func(e *evaluation) { e.Now.Jobs[0].IOBytes++ }).times(14).gives(quiet),
		state(func(e *evaluation) { e.Jobs[0].Interactive = true }).times(14).gives(quiet),
	},
	"watch-list": {
		state(func(e *evaluation) { e.Watch.Faults = make([]checks.Fault, 2) }).
			gives("info: on the watch list, with 2 faults in a day"),
		state(func(e *evaluation) { e.Watch = checks.Watch{Faults: make([]checks.Fault, 3), Drained: noon} }).
			gives("warning: drained by hecate after 3 faults"),
	},
	"queue-growing": {
		state(func(e *evaluation) { e.Swarm.Queued++ }).times(40).
			gives("warning: the queue keeps growing: 40 jobs are waiting"),
		state(func(e *evaluation) { e.Swarm.Queued = min(e.Swarm.Queued+100, 500) }).times(40).gives(quiet),
	},
	"table-broken": {
		state(func(e *evaluation) { e.Swarm.TableError = "routing.toml:3: no" }).gives("critical: routing.toml is broken"),
	},
	"state-unsaved": {
		state(func(e *evaluation) { e.Swarm.StoreError = "disk full" }).gives("critical: the queue cannot be saved"),
	},
	"notify-failing": {
		state(func(e *evaluation) { e.Swarm.NotifyError = "exit 1" }).gives("warning: the notify command fails"),
	},
	"start-failed": {
		power(checks.Power{StartError: "no capacity"}).gives("warning: did not start"),
	},
	"stop-failed": {
		power(checks.Power{StopError: "denied"}).gives("warning: did not stop"),
		power(checks.Power{StopError: "denied", Paid: true}).gives("critical: did not stop, and may still cost money"),
	},
	"new-host-key": {
		power(checks.Power{NewKey: "SHA256:x"}).gives("warning: a new host key was accepted"),
	},
	"budget-spent": {
		state(func(e *evaluation) { e.Swarm.OverBudget = "the budget is spent" }).gives("warning: the budget is spent"),
	},
	"slow-rank": {
		sampledAgo(time.Minute).gives("warning: rank 11 on b holds up the others of job 7: it is stopped"),
		sampledAgo(time.Hour).gives(quiet),
	},
	"card-idle": {
		state(func(e *evaluation) { e.Jobs[0].CardsIdle = time.Hour }).
			gives("warning: job 7 holds a card that has been idle for 1h"),
		state(func(e *evaluation) { e.Jobs[0].CardsIdle = time.Second }).gives(quiet),
	},
	"card-intruder": {
		intruder(checks.Taken{Cards: []string{"GPU-1"}, By: "held by op2"}).
			gives("warning: a process of op3 is on card 0, which is held by op2"),
		intruder(checks.Taken{By: "booked by op2", Booker: "op2"}).gives("warning: a process of op3 is on card 0"),
		intruder(checks.Taken{By: "booked by op3", Booker: "op3"}).gives(quiet),
		intruder(checks.Taken{Cards: []string{"GPU-2"}}).gives(quiet),
	},
	"ledger-misuse": {
		state(func(e *evaluation) {
			e.Sharing = &share.View{Troubles: []share.Trouble{{User: "op2", What: "keeps it locked"}}}
		}).
			gives("warning: op2 is disturbing the ledger", "op2 keeps it locked"),
	},
	"booking-lapsed": {
		state(func(e *evaluation) {
			e.Sharing = &share.View{Bookings: []share.Booking{{ID: "b1", Mine: true, Lapsed: true}}}
		}).
			gives("warning: your booking b1 has lapsed"),
		state(func(e *evaluation) { e.Sharing = &share.View{Bookings: []share.Booking{{ID: "b1", Lapsed: true}}} }).gives(quiet),
	},
}

func sampledAgo(age time.Duration) scenario {
	verdict := ranks.Verdict{
		Slow: &ranks.Rank{Rank: sampler.Rank{Number: 11}, Node: "b"}, Why: sampler.Stopped, Evidence: "it is stopped",
	}
	return state(func(e *evaluation) { e.Jobs[0].Slow = &checks.SlowRank{Verdict: verdict, At: e.Swarm.Now.Add(-age)} })
}

func power(p checks.Power) scenario {
	return state(func(e *evaluation) { e.Power, e.Power.Since = p, e.Swarm.Now })
}
