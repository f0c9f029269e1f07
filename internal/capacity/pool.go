package capacity

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Pool is the nodes on which a job type could run now.
type Pool struct {
	SLO      time.Duration
	Machines []Machine
}

// Machine is a node with its total resources.
type Machine struct {
	Name string
	Has  Amounts
}

// Share is the number of jobs of one type that a node can run at once.
type Share struct {
	Node    string `cbor:"Node"`
	Servers int    `cbor:"Servers"`
}

// sizeTolerance absorbs rounding errors in a mean job size.
const sizeTolerance = 1e-6

// shares returns how many jobs of the given mean size each machine can run at once, largest first, and the resource
// that limits the most servers.
func (p Pool) shares(size Amounts) (shares []Share, limit Resource) {
	size[slotsIndex] = max(1, size[slotsIndex])
	// Jobs of one size leave a machine's leftover slots unused, but jobs of mixed sizes fill them. With mixed sizes,
	// carry each machine's fraction of a server over to the next. Starting at 0.5 rounds the total to the nearest.
	mixedSizes := math.Abs(size[slotsIndex]-math.Round(size[slotsIndex])) > sizeTolerance
	carry := 0.5
	var serversByLimit [len(Resources)]int
	for _, m := range p.Machines {
		fits, limitedBy := m.fit(size)
		servers := math.Floor(fits)
		if mixedSizes {
			servers, carry = math.Modf(fits + carry)
		}
		serversByLimit[limitedBy] += int(servers)
		if servers > 0 {
			shares = append(shares, Share{Node: m.Name, Servers: int(servers)})
		}
	}
	slices.SortStableFunc(shares, mostServersFirst)
	return shares, Resources[slices.Index(serversByLimit[:], slices.Max(serversByLimit[:]))]
}

// widened adds servers to shares until they have as many slots as a type has had at once. A mean size understates what
// fits if the jobs are unlike, or if their flags have let them use nodes that their type does not name.
func widened(shares []Share, swarm Pool, meanSlots float64, peak Concurrency) []Share {
	meanSlots = max(1, meanSlots)
	missing := int(float64(peak.Slots)/meanSlots + sizeTolerance)
	servers := map[string]int{}
	for _, share := range shares {
		servers[share.Node] = share.Servers
		missing -= share.Servers
	}
	if missing <= 0 {
		return shares
	}
	shares = nil
	for _, m := range swarm.Machines {
		added := min(missing, max(0, int(m.Has[slotsIndex]/meanSlots+sizeTolerance)-servers[m.Name]))
		if missing -= added; servers[m.Name]+added > 0 {
			shares = append(shares, Share{Node: m.Name, Servers: servers[m.Name] + added})
		}
	}
	slices.SortStableFunc(shares, mostServersFirst)
	return shares
}

func mostServersFirst(a, b Share) int { return cmp.Compare(b.Servers, a.Servers) }

// fit returns how many jobs of a size fit on the machine, unrounded, and the index of the resource that runs out first.
func (m Machine) fit(size Amounts) (fits float64, limitedBy int) {
	fits = math.Inf(1)
	for i, need := range size {
		if n := ratio(m.Has[i], need) + sizeTolerance; need > 0 && n < fits {
			fits, limitedBy = n, i
		}
	}
	return fits, limitedBy
}
