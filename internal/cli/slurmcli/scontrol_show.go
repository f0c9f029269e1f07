package slurmcli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/slurm/sbatch"
)

func (c *command) show(ctx context.Context, words []string, oneLine bool) error {
	if len(words) == 0 {
		return failure{"too few arguments for keyword:show", 1}
	}
	entity, argument, _ := strings.Cut(words[0], "=")
	argument = cmp.Or(argument, strings.Join(words[1:], ","))
	emit := func(lines []string) {
		if oneLine {
			c.println(text.Clean(strings.Join(lines, " ")))
			return
		}
		for i, line := range lines {
			c.println(strings.Repeat(" ", 3*min(i, 1)) + text.Clean(line))
		}
		c.println("")
	}
	is := func(name string, least int) bool {
		return len(entity) >= least && strings.HasPrefix(name, strings.ToLower(entity))
	}
	switch {
	case is("hostnames", 5) || is("hostlistsorted", 5):
		return c.showHosts(argument, is("hostnames", 5))
	case is("jobs", 1) || is("jobid", 1):
		return c.showJobs(ctx, argument, emit)
	case is("nodes", 1) || is("nodename", 1):
		return c.showNodes(ctx, argument, emit)
	case is("partitions", 1) || is("partitionname", 1):
		return c.showPartition(ctx, cmp.Or(argument, sbatch.Partition), emit)
	case is("config", 1):
		c.showConfig()
		return nil
	}
	return failure{"invalid entity:" + entity + " for keyword:show ", 1}
}

func (c *command) showHosts(list string, expanded bool) error {
	if list = cmp.Or(list, os.Getenv("SLURM_JOB_NODELIST"), os.Getenv("SLURM_NODELIST")); list == "" {
		return failure{message: "scontrol: error: host list is empty"}
	}
	names, err := expandHosts(splitList(strings.Join(strings.Fields(list), ",")))
	if err != nil {
		return failure{"Invalid hostlist: " + list, 1}
	}
	if !expanded {
		names = []string{text.Ranges(names)}
	}
	for _, name := range names {
		c.println(name)
	}
	return nil
}

func (c *command) showJobs(ctx context.Context, id string, emit func([]string)) error {
	ids, bad := parseIDs(splitList(id))
	if bad != "" {
		return errUnknownJob
	}
	query := clientapi.RecordQuery{Refs: ids.refs, Ended: ever}
	if id == "" {
		query.Ended = minJobAge
	}
	records, err := c.records(ctx, query)
	switch records = ids.narrow(records); {
	case err == nil && len(records) == 0 && id != "":
		return errUnknownJob
	case err == nil && len(records) == 0:
		c.println("No jobs in the system")
	}
	for _, r := range records {
		emit(r.describe())
	}
	return err
}

// describe returns the lines of `scontrol show job`.
func (r *record) describe() []string {
	o, cpus, when := r.Request.Options, strconv.Itoa(r.CPUs), func(t time.Time) string { return stamp(t, "Unknown") }
	first := "JobId=" + r.rawID()
	if r.tasks() != "" {
		first += " ArrayJobId=" + r.Ref.Job.String() + " ArrayTaskId=" + r.tasks()
	}
	if r.Request.Limit > 0 {
		first += " ArrayTaskThrottle=" + strconv.Itoa(r.Request.Limit)
	}
	requeue := map[bool]int{false: 1}[r.script().NoRequeue]
	lines := []string{
		first + " JobName=" + r.Name,
		fmt.Sprintf("UserId=%s(%s) GroupId=%s(%s) MCS_label=N/A", r.user(), self().uid, groupName(), self().gid),
		fmt.Sprintf("Priority=%d Nice=0 Account=%s QOS=%s", r.priority(), orNull(r.Account), r.qos()),
		fmt.Sprintf("JobState=%s Reason=%s Dependency=%s",
			r.state().name, strings.NewReplacer(" ", "_", "=", ":").Replace(r.reason()), orNull(r.script().Dependency)),
		fmt.Sprintf("Requeue=%d Restarts=%d BatchFlag=1 Reboot=0 ExitCode=%s", requeue, r.Attempt-1, r.exitCode()),
		"RunTime=" + clock(r.elapsed()) + " TimeLimit=" + limit(o.Time, clock) + " TimeMin=N/A",
		"SubmitTime=" + when(r.Submitted) + " EligibleTime=" + when(r.Submitted),
		"StartTime=" + when(cmp.Or(r.Started, r.Start)) + " EndTime=" + when(r.expectedEnd()) + " Deadline=N/A",
		"SuspendTime=None SecsPreSuspend=0",
		"Partition=" + r.partition(),
		"ReqNodeList=" + orNull(o.Node) + " ExcNodeList=" + orNull(text.Ranges(o.Exclude)),
		"NodeList=" + r.node(),
		map[bool]string{false: "BatchHost=" + r.Node}[r.node() == ""],
		fmt.Sprintf("NumNodes=%s NumCPUs=%s NumTasks=%d CPUs/Task=%s ReqB:S:C:T=0:0:*:*",
			r.nodes(), cpus, r.taskCount(), r.cpusPerTask()),
		"TRES=" + r.tres(false),
		"MinCPUsNode=" + r.cpusPerNode() + " MinMemoryNode=" + r.memory() + " MinTmpDiskNode=0",
		"Features=" + r.features() + " DelayBoot=00:00:00",
		"Command=" + orNull(r.command()),
		"WorkDir=" + r.workDir(),
		map[bool]string{false: "Comment=" + r.script().Value("comment")}[r.script().Value("comment") == ""],
		"StdErr=" + r.stderr(), "StdIn=" + os.DevNull, "StdOut=" + r.stdout(),
		map[bool]string{true: "TresPerNode=" + r.gres()}[r.gpus() > 0],
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

func (c *command) showNodes(ctx context.Context, names string, emit func([]string)) error {
	machines, err := c.machines(ctx, flags{"nodes": {names}})
	if err == nil && len(machines) == 0 && names != "" {
		c.println("Node " + names + " not found")
		return failure{status: 1}
	}
	for _, m := range machines {
		long, _ := m.state()
		renamed := map[string]string{"down*": "DOWN+NOT_RESPONDING", "drained": "IDLE+DRAIN", "draining": "MIXED+DRAIN"}
		state := cmp.Or(renamed[long], long)
		lines := []string{
			"NodeName=" + m.Name + " CoresPerSocket=1",
			fmt.Sprintf("CPUAlloc=%d CPUEfctv=%d CPUTot=%[2]d CPULoad=%s", m.SlotsUsed, m.Slots, m.load()),
			"AvailableFeatures=" + m.features(), "ActiveFeatures=" + m.features(), "Gres=" + m.gres(m.GPUs),
			"NodeAddr=" + m.Name + " NodeHostName=" + m.Name + " Version=" + version,
			fmt.Sprintf("RealMemory=%s AllocMem=%s FreeMem=%s Sockets=%d Boards=1",
				megabytes(m.Memory), megabytes(m.Reserved), megabytes(m.FreeMemory), m.Slots),
			"State=" + strings.ToUpper(state) + " ThreadsPerCore=1 TmpDisk=0 Weight=1",
			"Partitions=" + m.partition,
			fmt.Sprintf("CfgTRES=cpu=%d,mem=%s,billing=%[1]d", m.Slots, size(m.Memory)) + gpuTRES(m.GPUs),
			fmt.Sprintf("AllocTRES=cpu=%d", m.SlotsUsed) + gpuTRES(m.GPUsUsed),
		}
		if m.State != clientapi.Ready {
			lines = append(lines, "Reason="+m.Reason)
		}
		emit(lines)
	}
	return err
}

func gpuTRES(count int) string {
	return map[bool]string{true: ",gres/gpu=" + strconv.Itoa(count)}[count > 0]
}

func (c *command) showPartition(ctx context.Context, name string, emit func([]string)) error {
	machines, err := c.machines(ctx, nil)
	if err != nil {
		return err
	}
	cpus := 0
	for _, m := range machines {
		cpus += m.Slots
	}
	emit([]string{
		"PartitionName=" + name, "AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL",
		"AllocNodes=ALL Default=" + map[bool]string{true: "YES", false: "NO"}[name == sbatch.Partition] + " QoS=N/A",
		"DefaultTime=NONE", "MaxNodes=UNLIMITED MaxTime=UNLIMITED MinNodes=0 MaxCPUsPerNode=UNLIMITED",
		"Nodes=" + nodeGroup(machines).names(),
		fmt.Sprintf("State=UP TotalCPUs=%d TotalNodes=%d", cpus, len(machines)),
		"DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED",
	})
	return nil
}

func (c *command) showConfig() {
	c.println("Configuration data as of " + stamp(time.Now(), ""))
	for _, setting := range [][2]string{
		{"AccountingStorageType", "accounting_storage/slurmdbd"}, {"ClusterName", sbatch.Partition},
		{"KillWait", seconds(job.DefaultGrace) + " sec"}, {"MaxArraySize", strconv.Itoa(array.MaxTasks + 1)},
		{"MinJobAge", seconds(minJobAge) + " sec"}, {"SelectType", "select/cons_tres"}, {"SLURM_VERSION", version},
	} {
		c.println(fmt.Sprintf("%-23s = %s", setting[0], setting[1]))
	}
}
