//go:build linux

package bench

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/internal/testing/testnet"
)

const (
	labNodes, labCards, jobsPerUser = 3, 2, 100
	// twoCards is an nvidia-smi that reports two idle cards.
	twoCards = `#!/bin/sh
case $1 in --query-gpu=*) printf '%s, 24576, 300, 0, 40, 0x0, 0, 550.54, NVIDIA GeForce RTX 4090\n' GPU-one GPU-two ;; esac
`
	// loggedJob sleeps for $1 seconds with the share $2 of its cards, and logs its start and its end.
	loggedJob = `#!/bin/sh
name="$USER $HECATE_JOB_ID.$HECATE_ATTEMPT $HECATE_NODE $CUDA_VISIBLE_DEVICES $2"
echo "$name $(date +%s.%N)" >>/srv/log; sleep $1; echo "$name $(date +%s.%N)" >>/srv/log
`
)

// span is one attempt's use of one card, in Unix seconds.
type span struct {
	user, node, card string
	share, from, to  float64
}

func unixNow() float64 { return float64(time.Now().UnixNano()) / 1e9 }

// BenchmarkSharing has three users run mixed GPU jobs on three nodes, while daemons are killed and nodes restarted.
func BenchmarkSharing(b *testing.B) {
	lan, desk := newDesk(b, "")
	desk.Root("touch /srv/log; chmod 666 /srv/log")
	desk.Write("smi", twoCards)
	desk.Write("job", loggedJob)
	desk.Run("chmod 755 smi job")
	var nodes []*testnet.Host
	for i := range labNodes {
		n := lan.Host(fmt.Sprint("n", i), "bash")
		n.Install(desk.Path("smi"), "nvidia-smi")
		n.Install(desk.Path("job"), "job")
		n.As("op2")
		nodes = append(nodes, n.As("op3"))
	}
	users, random := []*testnet.Host{desk, desk.As("op2"), desk.As("op3")}, rand.New(rand.NewPCG(1, 1))
	for i, user := range users {
		setTable(user, "[node.n0]\nslots = 8\n[node.n1]\nslots = 8\n[node.n2]\nslots = 8\n[triage]\nauto_drain = false")
		user.Write("submit", mixedJobs(random, i))
		user.Run("hecate add --yes n0 n1 n2 && ./submit")
	}
	for _, user := range users {
		user.Run("hecate release 1")
	}
	outages := injectFaults(random, users, nodes)
	report(b, parseSpans(b, desk.Run("cat /srv/log"), outages), outages)
}

// mixedJobs returns a script that queues a user's jobs behind a held one. The users' jobs differ in length.
func mixedJobs(random *rand.Rand, user int) string {
	script := "#!/bin/sh -e\nhecate submit --hold true\n"
	for range jobsPerUser {
		seconds := float64(3+user) * (0.5 + random.Float64())
		flags, share := "--gpus 1", 1.0
		switch random.IntN(10) {
		case 0:
			flags = "--gpus 2"
		case 1:
			flags, share = "--vram 11G", 0.5
		}
		script += fmt.Sprintf("hecate submit --after 1 --retries 5 %s -- job %.2f %g 2>/dev/null\n", flags, seconds, share)
	}
	return script
}

// injectFaults kills a daemon or restarts a node every ten seconds, until all jobs have ended. It returns the times for
// which nodes were off.
func injectFaults(random *rand.Rand, users, nodes []*testnet.Host) (outages []span) {
	active := func(user *testnet.Host) bool {
		return strings.Contains(user.Run("hecate jobs --state queued,running"), "\n")
	}
	for fault := 0; slices.ContainsFunc(users, active); fault++ {
		time.Sleep(10 * time.Second)
		node, name := nodes[random.IntN(len(nodes))], []string{"op", "op2", "op3"}[random.IntN(len(users))]
		switch fault % 6 {
		case 0, 2, 4:
			node.Root("pkill -KILL -u " + name + " -f '[s]erve agent' || true")
		case 1, 3:
			users[0].Root("pkill -KILL -u " + name + " -f '[s]erve coordinator' || true")
			users[0].As(name).Try("hecate jobs") // any command starts it again
		default:
			outage := span{node: node.Name, from: unixNow()}
			node.PowerOff()
			node.PowerOn()
			outage.to = unixNow()
			outages = append(outages, outage)
		}
	}
	return outages
}

// parseSpans reads the jobs' log. An attempt that logged no end lasted until its node's next outage.
func parseSpans(b *testing.B, log string, outages []span) (spans []span) {
	times := map[string][]float64{}
	for line := range strings.Lines(log) {
		i := strings.LastIndexByte(line, ' ')
		times[line[:i]] = append(times[line[:i]], parseNumber(b, line[i:]))
	}
	for name, at := range times {
		f := strings.Fields(name)
		s := span{user: f[0], node: f[2], share: parseNumber(b, f[4]), from: at[0], to: at[len(at)-1]}
		if i := slices.IndexFunc(outages, func(o span) bool { return o.node == s.node && o.to > s.from }); len(at) == 1 {
			if i < 0 {
				b.Fatalf("%s never ended", name)
			}
			s.to = max(s.from, outages[i].from)
		}
		for s.card = range strings.SplitSeq(f[3], ",") {
			spans = append(spans, s)
		}
	}
	return spans
}

// report judges the time from the first start until one of the users has started their last job.
func report(b *testing.B, spans, outages []span) {
	from, lastStart := math.Inf(1), map[string]float64{}
	for i, s := range spans {
		from, lastStart[s.user] = min(from, s.from), max(lastStart[s.user], s.from)
		for _, other := range spans[:i] {
			if s.node == other.node && s.card == other.card && s.share+other.share > 1 && s.from < other.to && other.from < s.to {
				b.Errorf("a whole card was shared: %+v and %+v", s, other)
			}
		}
	}
	to := slices.Min(slices.Collect(maps.Values(lastStart)))
	within := func(s span) float64 { return max(0, min(s.to, to)-max(s.from, from)) }
	used, total, available := map[string]float64{}, 0.0, (to-from)*labNodes*labCards
	for _, s := range spans {
		used[s.user], total = used[s.user]+s.share*within(s), total+s.share*within(s)
	}
	for _, outage := range outages {
		available -= labCards * within(outage)
	}
	worst := 0.0
	for _, use := range used {
		worst = max(worst, math.Abs(use*float64(len(used))/total-1))
	}
	b.Logf("card-seconds: %v", used)
	b.ReportMetric(100*worst, "%-from-equal")
	b.ReportMetric(100*busyTime(spans, from, to)/available, "%-cards-in-use")
	b.ReportMetric(to-from, "s")
	b.ReportMetric(float64(len(outages)), "restarts")
}

// busyTime adds up, over the cards, the time between from and to in which any job was on the card.
func busyTime(spans []span, from, to float64) (busy float64) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	covered := map[string]float64{}
	for _, s := range spans {
		start, end := max(s.from, from, covered[s.node+s.card]), min(s.to, to)
		if end > start {
			busy, covered[s.node+s.card] = busy+end-start, end
		}
	}
	return busy
}
