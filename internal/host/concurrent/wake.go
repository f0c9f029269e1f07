// Package concurrent has the synchronisation that package sync lacks: a wake-up signal, locks by name, and
// a watchdog for calls that may never return, such as those to a dead file server.
package concurrent

// Wake wakes whoever waits on a channel of capacity one, or will next. It never blocks.
func Wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
