package wire

import (
	"fmt"
	"testing"
)

func TestPages(t *testing.T) {
	for want, items := range map[string][]int{"[[]]": nil, "[[1 2]]": {1, 2}, "[[1 2] [3]]": {1, 2, 3}} {
		if got := fmt.Sprint(Pages(items, 2)); got != want {
			t.Errorf("the pages of %v are %s, want %s", items, got, want)
		}
	}
}
