// Package concurrent has the synchronisation that package sync lacks: a wake-up signal, locks by name, and
// a watchdog for calls that may never return, such as those to a dead file server.
package concurrent

// Wake signals a channel of capacity one without blocking. If nobody is waiting, the next receiver gets the signal.
func Wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
