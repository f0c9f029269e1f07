//go:build vm && linux

package vmtest

import (
	"strings"
	"testing"
)

// slurmConfig turns on accounting, limits and cgroups. MinJobAge makes the controller forget an ended job in seconds.
const slurmConfig = `ClusterName=vm
SlurmctldHost=vm
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=200
SlurmdParameters=config_overrides
MessageTimeout=60
MinJobAge=2
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageEnforce=limits
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
NodeName=vm CPUs=4 RealMemory=1500
PartitionName=main Nodes=vm Default=YES
`

const slurmdbdConfig = `DbdHost=localhost
SlurmUser=slurm
StorageType=accounting_storage/mysql
StorageUser=slurm
PidFile=/tmp/slurmdbd.pid
`

// cluster starts Slurm, and returns a desk whose node "n" is its login host. The login host sees the stage
// directory through NFS, while the compute node sees the disk itself. So their views can differ, as those of two
// NFS clients do.
func (m *machine) cluster() (desk, node user) {
	m.t.Helper()
	m.mountNFS()
	node, root := m.user("ann"), m.root()
	root.write("/etc/slurm/slurm.conf", slurmConfig)
	root.write("/etc/slurm/cgroup.conf", "ConstrainRAMSpace=yes\nConstrainSwapSpace=yes\n")
	root.write("/etc/slurm/slurmdbd.conf", slurmdbdConfig)
	root.write("/etc/systemd/system/slurmd.service.d/test.conf", "[Service]\nBindPaths=/srv/export:/nfs\n")
	root.run("chown slurm /etc/slurm/slurmdbd.conf && chmod 600 /etc/slurm/slurmdbd.conf")
	root.run("systemctl daemon-reload && systemctl start munge mariadb")
	root.run(`mariadb -e 'create database slurm_acct_db;
		grant all on slurm_acct_db.* to slurm@localhost identified via unix_socket'`)
	root.run("systemctl start slurmdbd")
	root.await("sacctmgr -i add cluster vm 2>&1; sacctmgr -n list cluster", `^ +vm `)
	root.run("sacctmgr -i add account lab && sacctmgr -i add user ann account=lab")
	root.run("systemctl start slurmctld slurmd")
	root.await("sinfo -h -o %t", "^idle$")
	return m.desk(node, "executors = [\"slurm\"]\nslurm = { stage_dir = \"/nfs\" }\n"), node
}

func TestSlurm(t *testing.T) {
	desk, node := boot(t).cluster()
	root := desk.root()

	t.Run("short jobs on NFS succeed, with all their output", func(t *testing.T) {
		const lastLine = "hecate run --node n 'seq 20000; sleep 2; echo end' | tail -n 1"
		desk.in(t).expect("for i in 1 2 3; do "+lastLine+" || exit; done | grep -c end", 0, "^3$")
		const array = "hecate run --node n --array 1-4 --out 'r*' 'echo >r$HECATE_TASK_ID'"
		desk.in(t).expect("mkdir p && cd p && "+array+" && ls | wc -l", 0, "^4$")
	})
	t.Run("Slurm enforces memory", func(t *testing.T) {
		job := desk.in(t).submitAndWait("--node n --mem 150M" + python(`b"x" * (600 << 20)`))
		if job.State != "failed" || !strings.Contains(job.Reason, "memory") {
			t.Errorf("got %+v", job)
		}
	})
	t.Run("sacct reports a job that Slurm has forgotten", func(t *testing.T) {
		desk, node, root := desk.in(t), node.in(t), root.in(t)
		root.run("scontrol update partition=main state=down")
		id := desk.run("hecate submit --node n true")
		node.await("squeue -h -o %T", "PENDING")
		desk.run("hecate stop")
		node.run("hecate stop; scancel --me")
		node.await("squeue -h -t all | wc -l", "^0$")
		root.run("scontrol update partition=main state=up")
		desk.expect("hecate wait "+id, 130)
	})
	t.Run("a limit that can never be met rejects the job", func(t *testing.T) {
		root.run("sacctmgr -i modify user ann set MaxSubmitJobs=0")
		node.await("sbatch --test-only --wrap true 2>&1", "AssocMaxSubmitJobLimit")
		job := desk.in(t).submitAndWait("--node n true || true")
		if job.State != "rejected" || !strings.Contains(job.Reason, "AssocMaxSubmitJobLimit") {
			t.Errorf("got %+v", job)
		}
	})
}
