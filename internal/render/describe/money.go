package describe

import (
	"fmt"
	"slices"
	"strings"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Money says what the paid nodes have cost, and compares waiting with renting. m may be nil.
func Money(m *clientapi.Money) (rows Rows) {
	const daysShown = 7
	if m == nil {
		return nil
	}
	today := units.Money(m.Today) + " today"
	if m.Budget != nil {
		today += ", of a budget of " + units.Money(*m.Budget)
	}
	days := []string{today}
	for i, spent := range slices.Backward(m.Days) {
		if isToday := i == len(m.Days)-1 && m.Today > 0; !isToday && len(days) < daysShown {
			days = append(days, units.Money(spent.Amount)+" on "+spent.Day)
		}
	}
	rows.Add("spent", strings.Join(days, "; "))
	if r := m.Renting; r != nil {
		rows.Add("renting", renting(*r))
	}
	return rows
}

func renting(r clientapi.Renting) string {
	jobs := "these " + text.Count(r.Jobs, "job")
	if r.Jobs == 1 {
		jobs = "this job"
	}
	if r.Unknown {
		return "no estimate for " + jobs + ": that needs their --time or history, and the paid nodes' slots"
	}
	here := "not possible"
	if r.Here > 0 {
		here = units.Duration(r.Here)
	}
	return fmt.Sprintf("%s: %s here, or %s and %s with %s", jobs, here, units.Duration(r.Rented), units.Money(r.Cost),
		text.Count(r.Nodes, "rented node"))
}
