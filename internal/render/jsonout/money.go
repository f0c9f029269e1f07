package jsonout

import "hecate/internal/protocol/clientapi"

// Money is what the paid nodes have cost.
type Money struct {
	Today  float64            `json:"today"`
	Budget *float64           `json:"budget_per_day"`
	Days   map[string]float64 `json:"days"`
	// Renting is null unless there is an estimate for the waiting jobs.
	Renting *Renting `json:"renting"`
}

// Renting compares the time that the waiting jobs take on the free nodes with that on some paid ones too.
type Renting struct {
	Jobs   int      `json:"jobs"`
	Here   *float64 `json:"here_s"`
	Rented float64  `json:"rented_s"`
	Nodes  int      `json:"nodes"`
	Cost   float64  `json:"cost"`
}

// MoneyOf returns the JSON form of m, which may be nil.
func MoneyOf(m *clientapi.Money) *Money {
	if m == nil {
		return nil
	}
	out := &Money{Today: m.Today, Budget: m.Budget, Days: map[string]float64{}}
	for _, spent := range m.Days {
		out.Days[spent.Day] = spent.Amount
	}
	if r := m.Renting; r != nil && !r.Unknown {
		out.Renting = &Renting{r.Jobs, seconds(Known(r.Here)), r.Rented.Seconds(), r.Nodes, r.Cost}
	}
	return out
}
