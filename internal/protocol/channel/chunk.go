package channel

import (
	"encoding/binary"
	"io"
	"sync"
)

// A frame is a kind and a 64-bit number, and for data that many bytes.
const (
	// helloFrame comes first on a link. Its number counts the chunks that its sender has received.
	helloFrame = iota + 1
	// dataFrame is the next chunk. An empty one ends the stream.
	dataFrame
	// deliveredFrame counts the chunks that its sender has written to its sink.
	deliveredFrame
	// closeFrame ends the channel.
	closeFrame

	headerSize = 9
	maxChunk   = 256 << 10
	// minWeight is the least that a chunk counts towards the window.
	minWeight = 1 << 10
)

func header(kind byte, number uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{kind}, number)
}

// chunk is a whole data frame.
type chunk []byte

var largeChunks = sync.Pool{New: func() any { return new([headerSize + maxChunk]byte) }}

// newChunk returns a chunk whose data has yet to be filled in.
func newChunk(size int) (c chunk) {
	if size > maxChunk/8 {
		block, _ := largeChunks.Get().(*[headerSize + maxChunk]byte)
		c = block[:headerSize+size]
	} else {
		c = make(chunk, headerSize+size)
	}
	copy(c, header(dataFrame, uint64(size)))
	return c
}

func (c chunk) data() []byte { return c[headerSize:] }

func (c chunk) weight() int { return max(len(c), minWeight) }

func (c chunk) release() {
	if cap(c) == headerSize+maxChunk {
		largeChunks.Put((*[headerSize + maxChunk]byte)(c[:cap(c)]))
	}
}

// readChunk makes one call to Read.
func readChunk(source io.Reader) (chunk, error) {
	c := newChunk(maxChunk)
	n, err := source.Read(c.data())
	if n > maxChunk/8 {
		copy(c, header(dataFrame, uint64(n)))
		return c[:headerSize+n], err
	}
	defer c.release()
	small := newChunk(n)
	copy(small.data(), c.data())
	return small, err
}

// queue holds consecutive chunks of a stream, which are numbered from zero.
type queue struct {
	first  uint64
	chunks []chunk
	weight int
}

// next returns the number that the next chunk will get.
func (q *queue) next() uint64 { return q.first + uint64(len(q.chunks)) }

// at returns a chunk by its number, or nil.
func (q *queue) at(number uint64) chunk {
	if number < q.first || number >= q.next() {
		return nil
	}
	return q.chunks[number-q.first]
}

func (q *queue) push(c chunk) {
	q.chunks = append(q.chunks, c)
	q.weight += c.weight()
}

func (q *queue) dropBefore(number uint64) {
	for ; q.first < number && len(q.chunks) > 0; q.first++ {
		q.weight -= q.chunks[0].weight()
		q.chunks[0].release()
		q.chunks[0], q.chunks = nil, q.chunks[1:]
	}
}
