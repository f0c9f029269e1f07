package wire

// Pages divides items into slices of at most size, to keep each message within a frame.
// It returns one empty page if there are no items.
func Pages[T any](items []T, size int) (all [][]T) {
	for len(items) > size {
		all = append(all, items[:size])
		items = items[size:]
	}
	return append(all, items)
}
