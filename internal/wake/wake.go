// Package wake signals goroutines.
package wake

// Up wakes whoever waits on a channel of capacity one, or will next. It never blocks.
func Up(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
