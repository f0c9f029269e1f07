package wire

// Bulk is bytes that are decoded into recycled memory. Otherwise a large transfer would keep the collector busy.
type Bulk []byte

// spareBulk holds buffers that have been released.
var spareBulk = make(chan Bulk, 4)

// The sizes that are worth recycling. A smaller Bulk may be kept for long, and must not hold a large buffer.
const minRecycled, maxRecycled = 16 << 10, 1 << 20

// NewBulk returns size bytes of any content.
func NewBulk(size int) Bulk {
	if size >= minRecycled {
		select {
		case spare := <-spareBulk:
			if cap(spare) >= size {
				return spare[:size]
			}
		default:
		}
	}
	return make(Bulk, size)
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler, which the decoder calls for a string of bytes.
func (b *Bulk) UnmarshalBinary(data []byte) error {
	*b = NewBulk(len(data))
	copy(*b, data)
	return nil
}

// Release gives the memory back. Nothing may use it afterwards.
func (b Bulk) Release() {
	if cap(b) < minRecycled || cap(b) > maxRecycled {
		return
	}
	select {
	case spareBulk <- b:
	default:
	}
}
