package workspace

// watch is never quiet: macOS would need an open file for each file that is watched.
type watch struct{}

func newWatch() *watch { return nil }

func (*watch) add(string)  {}
func (*watch) quiet() bool { return false }
func (*watch) close()      {}
