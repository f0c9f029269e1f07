package slurm

import "regexp"

// reasons explains the reasons that squeue gives for a pending job. The first match is used.
var reasons = []struct{ pattern, words string }{
	{`^(None|)$`, "its scheduler has not looked at it yet"},
	{`^Priority$`, "jobs of a higher priority are ahead of it"},
	{`^Resources$`, "it is next, and waits for nodes to come free"},
	{`^BeginTime$`, "its start time has not come"},
	{`^JobHeldUser$`, "it is held until you release it with scontrol"},
	{`^JobHeldAdmin$|held`, "it is held until an administrator releases it"},
	{`^JobArrayTaskLimit$`, "its array has reached its limit on running tasks"},
	{`Reserved for maintenance`, "it would not end before planned maintenance; with a shorter --time it might start"},
	{`^ReqNodeNotAvail|^NodeDown|^Nodes required`, "nodes that it needs are down, drained or reserved"},
	{`^Reservation`, "it waits for a reservation"},
	{`^Partition(Down|Inactive)`, "its partition is not up"},
	{`^PartitionTimeLimit`, "it asks for more time than its partition allows, so it will not start as it is"},
	{`^Partition|^BadConstraints`, "it asks for more than its partition has or allows, so it will not start as it is"},
	{`^Invalid(Account|QOS)|^(Account|QOS)NotAllowed`, "its account or QOS may not be used there"},
	{`PerJob`, "it asks for more than one job may have, so it will not start as it is"},
	{`^(QOS|Assoc|Max)`, "you or your account have reached a limit, and it waits for other jobs to end"},
	{`^Licenses`, "it waits for a licence"},
	{`^Dependency`, "it waits for another job"},
	{`^Prolog|^Cleaning`, "its nodes are being prepared"},
}

// Explain describes a pending job's reason in plain words, followed by Slurm's code. An unknown code is returned as is.
func Explain(reason string) string {
	for _, r := range reasons {
		if matched, _ := regexp.MatchString(r.pattern, reason); matched {
			return r.words + " (" + reason + ")"
		}
	}
	return reason
}
