//go:build linux

package testnet

import (
	"fmt"
	"strings"

	"hecate/internal/host/statedir"
	"hecate/internal/testing/testutil"
)

// slurmConfig describes a cluster with no accounting, no cgroups and no scheduling delay. Slurm does not check the
// nodes' sizes. A job in the partition "urgent" preempts those in "main".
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

// slurmSetup writes a host's Slurm configuration and starts munged. Its verbs take slurm.conf and the munge key.
const slurmSetup = `set -e
mount -t tmpfs -o mode=755 tmpfs /etc/slurm
mkdir -p /run/slurm-state/spool /run/munge
cd /run/slurm-state
printf %%s '%s' >/etc/slurm/slurm.conf
echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf
(umask 077; echo %s >munge.key)
munged --force --key-file=$PWD/munge.key --log-file=$PWD/munged.log --seed-file=$PWD/munged.seed >/dev/null 2>&1`

// Slurm makes the host the controller and login host of a real cluster, which runs until PowerOff. Each compute node
// has 8 cores and 64 GB, and the host may be one of them. settings are appended to slurm.conf.
func (h *Host) Slurm(settings string, computeNodes ...*Host) {
	h.lan.t.Helper()
	for _, program := range []string{"munged", "slurmctld", "slurmd", "sbatch"} {
		testutil.NeedProgram(h.lan.t, program)
	}
	config := "SlurmctldHost=" + h.Name + "\n"
	members := map[*Host]bool{h: true}
	for _, node := range computeNodes {
		config += "NodeName=" + node.Name + " CPUs=8 RealMemory=65536 Features=fast\n"
		members[node] = true
	}
	config += slurmConfig + settings + "\n"

	mungeKey := strings.Repeat(statedir.NewID(), 4)
	for member := range members {
		member.Root(fmt.Sprintf(slurmSetup, config, mungeKey))
	}
	if strings.Contains(settings, Accounting) {
		h.startAccounting()
	}
	h.Root("slurmctld -c >/dev/null 2>&1")
	for _, node := range computeNodes {
		node.Root("slurmd >/dev/null 2>&1")
	}
	h.Await("sinfo -h -p main -o '%t %D'", fmt.Sprintf(`\Aidle %d\n\z`, len(computeNodes)))
}

// Accounting is the setting that gives a cluster a slurmdbd on MariaDB.
const Accounting = "AccountingStorageType=accounting_storage/slurmdbd\n"

const slurmdbdSetup = `set -e
mkdir -p /run/mysqld
mariadb-install-db --no-defaults --user=root --datadir=/run/db --skip-test-db >/dev/null
mariadbd --no-defaults --user=root --datadir=/run/db --skip-grant-tables --skip-networking=0 >/dev/null 2>&1 &
umask 077
printf '%s\n' DbdHost=localhost SlurmUser=root StorageType=accounting_storage/mysql StorageUser=root \
	LogFile=/run/slurm-state/slurmdbd.log >/etc/slurm/slurmdbd.conf
until mariadb -e 'create database slurm_acct_db' 2>/dev/null; do sleep 0.1; done
slurmdbd >/dev/null 2>&1`

func (h *Host) startAccounting() {
	testutil.NeedProgram(h.lan.t, "slurmdbd")
	testutil.NeedProgram(h.lan.t, "mariadbd")
	h.Root(slurmdbdSetup)
	h.Await("sacctmgr -n list cluster && echo up", "up")
}
