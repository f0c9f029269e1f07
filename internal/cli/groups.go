package cli

import (
	"github.com/spf13/cobra"

	"hecate/internal/client"
)

// The commands are methods of these types, which share one app. One that needs another's work converts itself to that.
type (
	// runCommands submit jobs, and may stay with them.
	runCommands struct{ *app }
	// jobCommands list, describe and change jobs.
	jobCommands struct{ *app }
	// streamCommands reach a job's output, terminal and ports.
	streamCommands struct{ *app }
	// resultCommands wait for jobs, and fetch or delete what they wrote.
	resultCommands struct{ *app }
	// nodeCommands list, add, measure and switch nodes.
	nodeCommands struct{ *app }
	// sharingCommands deal with the nodes' other users.
	sharingCommands struct{ *app }
	// onCallCommands show and silence findings, and look at nodes.
	onCallCommands struct{ *app }
	// capacityCommands measure and model the load.
	capacityCommands struct{ *app }
	// queueCommands choose the queue, and edit its table.
	queueCommands struct{ *app }
	// machineCommands run, check and stop this machine's daemons.
	machineCommands struct{ *app }
)

// commandGroup is one section of the help.
type commandGroup struct {
	title    string
	builders []func() *cobra.Command
}

func (a *app) groups() []commandGroup {
	group := func(title string, builders ...func() *cobra.Command) commandGroup {
		return commandGroup{title, builders}
	}
	run, job, stream, result := runCommands{a}, jobCommands{a}, streamCommands{a}, resultCommands{a}
	node, sharing, onCall := nodeCommands{a}, sharingCommands{a}, onCallCommands{a}
	capacity, queue, machine := capacityCommands{a}, queueCommands{a}, machineCommands{a}
	return []commandGroup{
		group("Jobs:",
			run.runCommand, run.submitCommand, run.shellCommand, run.routeCommand, job.jobsCommand, job.showCommand,
			job.whyCommand, stream.logsCommand, stream.attachCommand, stream.forwardCommand, result.getCommand,
			result.waitCommand, result.cancelCommand, run.retryCommand, job.holdCommand, job.releaseCommand,
			job.updateCommand),
		group("Nodes:",
			node.nodesCommand, node.addCommand, node.removeCommand, node.loginCommand, node.drainCommand,
			node.resumeCommand, node.wakeCommand, node.sleepCommand, result.duCommand, result.cleanCommand,
			node.profileCommand, node.tiersCommand),
		group("Sharing with other users:",
			sharing.whoCommand, sharing.usageCommand, sharing.bookCommand, sharing.bookingsCommand, sharing.unbookCommand),
		group("On call:",
			onCall.triageCommand, onCall.silenceCommand, onCall.execCommand),
		group("Capacity:",
			capacity.capacityCommand, capacity.loadtestCommand, capacity.metricsCommand),
		group("The queue and its table:",
			notInJobs(queue.useCommand), queue.initCommand, queue.editCommand, queue.checkCommand,
			queue.slurmCommandsCommand),
		group("This machine:",
			notInJobs(machine.agentCommand), notInJobs(machine.doctorCommand), notInJobs(machine.stopCommand),
			machine.versionCommand),
	}
}

// notInJobs makes a command fail inside a job. It is for those that act on this machine, where no queue can refuse them.
func notInJobs(build func() *cobra.Command) func() *cobra.Command {
	return func() *cobra.Command {
		cmd := build()
		cmd.PreRunE = func(*cobra.Command, []string) error { return client.OutsideJob() }
		return cmd
	}
}
