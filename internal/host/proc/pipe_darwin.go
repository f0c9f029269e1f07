package proc

import "os"

// WidenPipe does nothing: macOS sizes its pipes itself.
func WidenPipe(*os.File, int) {}
