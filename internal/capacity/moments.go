package capacity

// Moments holds the sums from which the mean and variance of a quantity follow. They can be merged over any period.
type Moments struct {
	Count   int64   `cbor:"Count,omitempty"`
	Sum     float64 `cbor:"Sum,omitempty"`
	Squares float64 `cbor:"Squares,omitempty"`
}

func (m *Moments) add(x float64) { m.merge(Moments{Count: 1, Sum: x, Squares: x * x}) }

func (m *Moments) merge(other Moments) {
	m.Count += other.Count
	m.Sum += other.Sum
	m.Squares += other.Squares
}

func (m Moments) mean() float64 { return ratio(m.Sum, float64(m.Count)) }

// variability returns the squared coefficient of variation. With too few samples it returns 1, the value for an
// exponential distribution.
func (m Moments) variability() float64 {
	if m.Count < 5 || m.Sum == 0 {
		return 1
	}
	mean := m.mean()
	return max(0, m.Squares/float64(m.Count)/(mean*mean)-1)
}
