package job

import "time"

// Part is what one node has done for an attempt on several nodes.
type Part struct {
	Node   string `cbor:"Node"`
	NodeID string `cbor:"NodeID"`
	Slots  int    `cbor:"Slots"`
	// Ended is set once the node has reported the part's end. The fields below are set only then.
	Ended   bool          `cbor:"Ended,omitempty"`
	Work    time.Duration `cbor:"Work,omitempty"`
	CPU     time.Duration `cbor:"CPU,omitempty"`
	Memory  int64         `cbor:"Memory,omitempty"`
	GPU     *GPUUse       `cbor:"GPU,omitempty"`
	LogSize int64         `cbor:"LogSize,omitempty"`
	// Decided is set for the part whose end decided the attempt's. The store keeps the end of its log.
	Decided bool `cbor:"Decided,omitempty"`
}

// NodesOf returns the names of the parts' nodes.
func NodesOf(parts []Part) (names []string) {
	for _, part := range parts {
		names = append(names, part.Node)
	}
	return names
}
