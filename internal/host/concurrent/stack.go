package concurrent

// GrowStack gives a new goroutine, in one cheap step, the stack that encoding a message needs. Left to itself the stack
// doubles several times, and the runtime adjusts every frame on it each time.
func GrowStack() { largeFrame(-1) }

// largeFrame takes an index only so that the compiler keeps the array. It touches no memory if that is negative.
//
//go:noinline
func largeFrame(i int) byte {
	if i < 0 {
		return 0
	}
	var frame [20 << 10]byte
	frame[i] = 1
	return frame[i/2]
}
