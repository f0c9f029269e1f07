package wire

import "testing"

func TestOnlyALargeBulkTakesReleasedMemory(t *testing.T) {
	for len(spareBulk) > 0 {
		<-spareBulk
	}
	first := NewBulk(2 * minRecycled)
	first.Release()
	if small := NewBulk(10); cap(small) >= minRecycled {
		t.Errorf("10 bytes hold %d", cap(small))
	}
	if second := NewBulk(minRecycled); &second[0] != &first[0] || len(second) != minRecycled {
		t.Errorf("got %d new bytes", len(second))
	}
	first.Release()
	if larger := NewBulk(3 * minRecycled); len(larger) != 3*minRecycled {
		t.Errorf("got %d bytes", len(larger))
	}
}
