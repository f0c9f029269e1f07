package wire

// Bulk is bytes that are decoded into recycled memory. Otherwise a large transfer would keep the collector busy.
type Bulk []byte

// spareBulk holds buffers that have been released.
var spareBulk = make(chan Bulk, 4)

// UnmarshalBinary implements encoding.BinaryUnmarshaler, which the decoder calls for a string of bytes.
func (b *Bulk) UnmarshalBinary(data []byte) error {
	select {
	case *b = <-spareBulk:
	default:
	}
	*b = append((*b)[:0], data...)
	return nil
}

// Release gives the memory back. Nothing may use it afterwards.
func (b Bulk) Release() {
	const worthKeeping = 1 << 20
	if cap(b) == 0 || cap(b) > worthKeeping {
		return
	}
	select {
	case spareBulk <- b:
	default:
	}
}
