package capacity

import "time"

// Misfit says how a row's model disagrees with what was measured. Such a model gives no advice.
type Misfit int

// The ways in which a model can disagree.
const (
	Fits Misfit = iota
	// OtherBacklog means that far more jobs wait now than the model expects, or for far longer, or that none waits
	// although it expects an ever longer queue.
	OtherBacklog
	// OtherWait means that the measured mean wait is far from the predicted one.
	OtherWait
	// Outlasted means that a running job is far longer than those that the model was made from.
	Outlasted
	// OtherResource means that the swarm's GPUs or memory are fuller than its slots, which alone the model counts.
	OtherResource
)

const (
	// waitTolerance is the factor by which the measured and the predicted wait may differ.
	waitTolerance = 3
	// dispatchTime, in seconds, is a wait that says nothing about load.
	dispatchTime = 0.1
	// backlogTolerance is how many times its mean length a steady queue can reach by chance.
	backlogTolerance = 10
	// outlastFactor is how many times the mean service time a job can last by chance.
	outlastFactor = 10
)

// Misfit compares the model of a Modelled row with its backlog and its measured wait.
func (r Row) Misfit() Misfit {
	q, backlog := r.Model(), float64(r.Now.Backlog)
	switch {
	case r.Now.Longest > outlastFactor*(r.Service+time.Second):
		return Outlasted
	case r.Fuller != "":
		return OtherResource
	case r.Clears.Seconds() > backlogTolerance*(backlog/float64(q.Servers)+1)*q.Service+1:
		return OtherBacklog
	case !q.Stable() && backlog == 0:
		return OtherBacklog
	case !q.Stable():
		return Fits
	}
	measured, predicted := r.Times[1].Mean.Seconds(), q.Wait()
	negligible := max(dispatchTime, q.Service/10)
	switch {
	case backlog > backlogTolerance*q.Rate*predicted+float64(q.Servers):
		return OtherBacklog
	case max(measured, predicted) > waitTolerance*min(measured, predicted)+negligible:
		return OtherWait
	}
	return Fits
}

// Advisable reports whether the row has a model that fits.
func (r Row) Advisable() bool { return r.Modelled() && r.Misfit() == Fits }
