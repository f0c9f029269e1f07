package wire

import (
	"fmt"
	"math"
)

// maxValues limits the values in a message from an untrusted server. A value that is one byte on the wire may take
// hundreds of bytes once it is decoded.
const maxValues = 400000

// Parts of the first byte of a CBOR item, from RFC 8949.
const (
	majorBytes = 2
	majorText  = 3

	argument1Byte  = 24
	argument8Bytes = 27

	float32Head = 0xfa
	float64Head = 0xfb
)

// checkUntrusted scans CBOR without decoding it. It rejects a message with more than maxValues values, or with a
// floating-point number so large or so small that sums and ratios of it could overflow.
func checkUntrusted(data []byte) error {
	for count := 0; len(data) > 0; count++ {
		if count > maxValues {
			return fmt.Errorf("%w: it has over %d values", errGarbled, maxValues)
		}
		head := data[0]
		var argument uint64
		argument, data = readArgument(data)
		if major := head >> 5; major == majorBytes || major == majorText {
			data = data[min(argument, uint64(len(data))):]
		} else if isExtremeFloat(head, argument) {
			return fmt.Errorf("%w: a number is too large or too small", errGarbled)
		}
	}
	return nil
}

// readArgument reads the head of a CBOR item. It returns the head's argument, which is a length, an integer or the bits
// of a float, and the data that follows the head.
func readArgument(data []byte) (argument uint64, rest []byte) {
	info := data[0] & 31
	rest = data[1:]
	if info < argument1Byte || info > argument8Bytes {
		return uint64(info), rest
	}
	size := min(1<<(info-argument1Byte), len(rest))
	for _, b := range rest[:size] {
		argument = argument<<8 | uint64(b)
	}
	return argument, rest[size:]
}

func isExtremeFloat(head byte, bits uint64) bool {
	switch head {
	case float32Head:
		return math.Abs(float64(math.Float32frombits(uint32(bits)))) > 1e30
	case float64Head:
		size := math.Abs(math.Float64frombits(bits))
		return size > 1e30 || size != 0 && size < 1e-60
	}
	return false
}
