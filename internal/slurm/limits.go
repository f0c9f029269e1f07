package slurm

import (
	"cmp"
	"context"
	"strconv"

	"hecate/internal/render/text"
)

// Limits holds a cluster's limits on one job array.
type Limits struct {
	// Indices is MaxArraySize: every index must be less than this.
	Indices int
	// Tasks is the largest number of tasks to submit in one array. It is at least 1.
	Tasks int
}

// Limits reads the cluster's array limits from scontrol. With an error, it returns Slurm's defaults.
func (c Client) Limits(ctx context.Context) (Limits, error) {
	out, err := c.output(ctx, "scontrol", "show", "config")
	return parseLimits(out), err
}

var limitSetting = text.NewPattern(`(?m)^(MaxArraySize|MaxJobCount) *= *(\d+)|(max_array_tasks)=(\d+)`)

func parseLimits(config string) Limits {
	values := map[string]int{"MaxArraySize": 1001}
	for _, match := range limitSetting().FindAllStringSubmatch(config, -1) {
		name, value := match[1]+match[3], match[2]+match[4] // only one of the two alternatives has matched
		values[name], _ = strconv.Atoi(value)
	}
	size := values["MaxArraySize"]
	tasks := min(size, cmp.Or(values["max_array_tasks"], size), cmp.Or(values["MaxJobCount"]/2, size))
	return Limits{Indices: size, Tasks: max(1, tasks)}
}
