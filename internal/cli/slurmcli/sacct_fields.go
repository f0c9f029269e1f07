package slurmcli

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"hecate/exec"
	"hecate/internal/job"
	"hecate/internal/slurm/sbatch"
)

// entry is a line of sacct: a job, or its batch step. hecate counts all that a job uses under that step.
type entry struct {
	*record
	step bool
	// unit is --units, or is empty.
	unit string
}

// accountField is a column of sacct. A negative width aligns it to the left.
type accountField struct {
	title string
	width int
	value func(entry) string
}

// either returns the value of a field that differs between a job and its step. A nil function gives "".
func either(ofJob, ofStep func(entry) string) func(entry) string {
	return func(e entry) string {
		value := map[bool]func(entry) string{false: ofJob, true: ofStep}[e.step]
		if value == nil {
			return ""
		}
		return value(e)
	}
}

func ofJob(value func(entry) string) func(entry) string { return either(value, nil) }

func (e entry) suffix() string { return map[bool]string{true: ".batch"}[e.step] }

// stopped reports whether the job's script was ended by a signal, which makes its step CANCELLED.
func (e entry) stopped() bool {
	s := e.finalState()
	return s == cancelled || s == timeout || s == preempted || s == failed && e.Result != nil && e.Result.Signal != ""
}

func (e entry) stateName() string {
	switch {
	case e.step && e.stopped():
		return cancelled.name
	case e.finalState() == cancelled:
		return cancelled.name + " by " + self().uid
	}
	return e.finalState().name
}

func (e entry) exitStatus() string {
	if e.step && e.stopped() && e.Result != nil && e.Result.Signal != "" {
		return "0:" + strconv.Itoa(e.Result.Code-128)
	}
	return e.exitCode()
}

func (e entry) usage() exec.Usage { return cmp.Or(e.Result, &exec.Result{}).Usage }

// bytes writes a size in --units, or else as usual says.
func (e entry) bytes(n int64, usual string) string {
	power := strings.Index("KMGTP", e.unit)
	if e.unit == "" || power < 0 {
		return usual
	}
	return strings.TrimSuffix(fmt.Sprintf("%.2f", float64(n)/math.Pow(1024, float64(power+1))), ".00") + e.unit
}

// measured returns the value of a field that the step has once it has ended.
func measured(bytes func(exec.Usage) int64) func(entry) string {
	return either(nil, func(e entry) string {
		if n := bytes(e.usage()); e.Result != nil {
			return e.bytes(n, strconv.FormatInt(n/1024, 10)+"K")
		}
		return ""
	})
}

var accountFields = sync.OnceValue(func() []accountField {
	fixed := constant[entry]
	cpus := func(e entry) string { return strconv.Itoa(e.CPUs) }
	cpu := func(e entry) string { return cpuTime(e.usage().CPU) }
	held := func(e entry) time.Duration { return e.elapsed().Truncate(time.Second) * time.Duration(e.CPUs) }
	submitted := func(e entry) string { return stamp(e.Submitted, "Unknown") }
	waited := ofJob(func(e entry) string { return clock(cmp.Or(e.Started, e.ended(), e.now).Sub(e.Submitted)) })
	given := func(name string) func(entry) string {
		return ofJob(func(e entry) string { return e.script().Value(name) })
	}
	peak := measured(func(u exec.Usage) int64 { return u.Memory })
	read := measured(func(u exec.Usage) int64 { return u.Read })
	written := measured(func(u exec.Usage) int64 { return u.Written })
	all := []accountField{
		{"JobID", -12, func(e entry) string { return e.id() + e.suffix() }},
		{"JobIDRaw", -12, func(e entry) string { return e.rawID() + e.suffix() }},
		{"JobName", 10, either(func(e entry) string { return e.Name }, fixed("batch"))},
		{"Partition", 10, ofJob(entry.partition)},
		{"Account", 10, func(e entry) string { return e.Account }},
		{"AllocCPUS", 10, cpus}, {"NCPUS", 10, cpus}, {"ReqCPUS", 8, cpus},
		{"State", 10, entry.stateName},
		{"ExitCode", 8, entry.exitStatus},
		{"DerivedExitCode", 15, ofJob(fixed("0:0"))},
		{"Reason", 22, ofJob(func(e entry) string {
			return map[bool]string{true: e.reason(), false: "None"}[e.State == job.Queued]
		})},
		{"User", 9, ofJob(entry.user)},
		{"UID", 6, ofJob(func(entry) string { return self().uid })},
		{"Group", 9, ofJob(func(entry) string { return groupName() })},
		{"GID", 6, ofJob(func(entry) string { return self().gid })},
		{"Cluster", 10, fixed(sbatch.Partition)},
		{"QOS", 10, ofJob(entry.qos)},
		{"Priority", 10, ofJob(func(e entry) string { return strconv.Itoa(e.priority()) })},
		{"NodeList", 15, func(e entry) string { return cmp.Or(e.node(), "None assigned") }},
		{"NNodes", 8, entry.nodes}, {"AllocNodes", 10, entry.nodes}, {"ReqNodes", 8, entry.nodes},
		{"NTasks", 8, either(nil, fixed("1"))},
		{"Submit", 19, submitted}, {"Eligible", 19, submitted},
		{"Start", 19, func(e entry) string { return stamp(cmp.Or(e.Started, e.ended()), "Unknown") }},
		{"End", 19, func(e entry) string { return stamp(e.ended(), "Unknown") }},
		{"Elapsed", 10, func(e entry) string { return clock(e.elapsed()) }},
		{"ElapsedRaw", 10, func(e entry) string { return seconds(e.elapsed()) }},
		{"Reserved", 10, waited}, {"Planned", 10, waited},
		{"Suspended", 10, fixed(clock(0))},
		{"Timelimit", 10, ofJob(func(e entry) string { return limit(e.Request.Options.Time, clock) })},
		{"TimelimitRaw", 10, ofJob(func(e entry) string {
			return limit(e.Request.Options.Time, func(d time.Duration) string { return seconds((d + time.Minute - 1) / 60) })
		})},
		{"CPUTime", 10, func(e entry) string { return clock(held(e)) }},
		{"CPUTimeRAW", 10, func(e entry) string { return seconds(held(e)) }},
		{"TotalCPU", 10, cpu},
		{"AveCPU", 10, either(nil, func(e entry) string { return clock(e.usage().CPU) })},
		{"ReqMem", 10, ofJob(func(e entry) string { return e.bytes(e.totalMemory(), size(e.totalMemory())) })},
		{"MaxRSS", 10, peak}, {"AveRSS", 10, peak},
		{"MaxRSSNode", 10, either(nil, entry.node)},
		{"MaxDiskRead", 12, read}, {"AveDiskRead", 14, read}, {"MaxDiskWrite", 12, written}, {"AveDiskWrite", 14, written},
		{"ReqTRES", 10, ofJob(func(e entry) string { return e.tres(true) })},
		{"AllocTRES", 10, func(e entry) string { return map[bool]string{false: e.tres(true)}[e.Started.IsZero()] }},
		{"Restarts", 8, ofJob(func(e entry) string { return strconv.Itoa(e.Attempt - 1) })},
		{"WorkDir", 20, ofJob(entry.workDir)},
		{"StdOut", 20, ofJob(entry.stdout)}, {"StdErr", 20, ofJob(entry.stderr)},
		{"Comment", 14, given("comment")}, {"Constraints", 19, given("constraint")}, {"WCKey", 10, given("wckey")},
		{"Reservation", 20, given("reservation")},
	}
	// hecate does not measure these. Slurm also leaves them empty where it does not.
	for title := range strings.FieldsSeq(`UserCPU SystemCPU MinCPU MaxVMSize AveVMSize MaxPages
	AvePages MaxRSSTask MaxVMSizeNode
		AveCPUFreq ConsumedEnergy ConsumedEnergyRaw TRESUsageInAve TRESUsageInMax TRESUsageInTot TRESUsageOutTot AdminComment
		SystemComment SubmitLine Flags Layout`) {
		all = append(all, accountField{title, 10, fixed("")})
	}
	return all
})
