package host

func affinity() []int { return nil }
