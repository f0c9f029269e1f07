//go:build linux

package testnet

import (
	"fmt"
	"strings"

	"hecate/internal/host/statedir"
	"hecate/internal/testing/testutil"
)

// slurmConfig is a cluster with no accounting and no cgroups, whose scheduler does not dawdle. Its
// sizes are made up. A job in the partition "urgent" preempts those in "main".
const slurmConfig = `ClusterName=testnet
SlurmUser=root
StateSaveLocation=/run/slurm-state
SlurmdSpoolDir=/run/slurm-state/spool
SlurmctldLogFile=/run/slurm-state/slurmctld.log
SlurmdLogFile=/run/slurm-state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
ReturnToService=2
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE PriorityTier=1
PartitionName=urgent Nodes=ALL MaxTime=60 PriorityTier=2 PreemptMode=OFF
`

// Slurm makes the host the controller and login host of a real cluster, whose compute nodes have 8 cores
// and 64 GB each. It may be one of them. settings go on top of slurm.conf. It lasts until the power is cut.
func (h *Host) Slurm(settings string, computes ...*Host) {
	h.lan.t.Helper()
	for _, program := range []string{"munged", "slurmctld", "slurmd", "sbatch"} {
		testutil.NeedProgram(h.lan.t, program)
	}
	config := "SlurmctldHost=" + h.Name + "\n"
	for _, node := range computes {
		config += "NodeName=" + node.Name + " CPUs=8 RealMemory=65536 Features=fast\n"
	}
	config += slurmConfig + settings + "\n"
	key, hosts := strings.Repeat(statedir.NewID(), 4), map[*Host]bool{h: true}
	for _, node := range computes {
		hosts[node] = true
	}
	for host := range hosts {
		host.Root(fmt.Sprintf(`set -e; mount -t tmpfs -o mode=755 tmpfs /etc/slurm; mkdir -p /run/slurm-state/spool /run/munge; cd /run/slurm-state
			printf %%s '%s' >/etc/slurm/slurm.conf; echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf; (umask 077; echo %s >munge.key)
			munged --force --key-file=$PWD/munge.key --log-file=$PWD/munged.log --seed-file=$PWD/munged.seed >/dev/null 2>&1`, config, key))
	}
	h.Root("slurmctld -c >/dev/null 2>&1")
	for _, node := range computes {
		node.Root("slurmd >/dev/null 2>&1")
	}
	h.Await("sinfo -h -p main -o '%t %D'", fmt.Sprintf(`\Aidle %d\n\z`, len(computes)))
}
