package cli

import (
	"cmp"
	"fmt"
	"strconv"

	"hecate/internal/capacity"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// maxServers limits the calculator, whose running time grows with the number of servers.
const maxServers = 1_000_000

func parseServers(value string) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 || n > maxServers {
		return 0, fmt.Errorf("%q is not a whole number from 1 to %d", value, maxServers)
	}
	return n, nil
}

// calculate prints the predictions of an M/M/c queue for the given rate and service time.
func (a capacityCommands) calculate(o capacityOptions) error {
	const maxLoad = 1e15 // above this, the number of servers could overflow
	q := capacity.Queue{Rate: o.rate, Service: o.service.Seconds(), Servers: o.servers, Variability: 1}
	switch {
	case o.rate == 0 || o.service == 0:
		return wire.Invalid.Errorf("the calculator needs both --rate and --service, as in --rate 100 --service 6ms")
	case o.window > 0 || o.jobType != "":
		return wire.Invalid.Errorf("--window and --type are for measured figures, and --rate for the calculator")
	case q.Load()/o.target > maxLoad || o.servers == 0 && q.ServersFor(o.target) > maxServers:
		return wire.Invalid.Errorf("that load needs more than %d servers, which is the calculator's limit", maxServers)
	}
	q.Servers = cmp.Or(q.Servers, q.ServersFor(o.target))
	c := jsonout.CalculationOf(q, o.target)
	if a.json {
		return printJSON(c)
	}
	var rows describe.Rows
	rows.Add("utilisation", units.Percent(c.Utilization)+" of "+text.Count(q.Servers, "server"))
	if q.Stable() {
		rows.Add("wait", units.Seconds(*c.Wait)+" on average; "+units.Percent(*c.Delayed)+" of jobs wait at all")
		rows.Add("in the system", units.Seconds(*c.TimeInSystem)+" on average, and "+units.Seconds(*c.P99)+" at p99")
	} else {
		rows.Add("wait", "no prediction at or above 100%: the queue grows by "+units.Rate(q.Growth()))
	}
	rows.Add("servers needed", strconv.Itoa(c.Needed)+" for a target of "+units.Percent(o.target)+", with no spare")
	var out printer
	out.rows(rows)
	out.charts(describe.WaitingCurve(q, nil))
	return out.err
}
