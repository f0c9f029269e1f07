package statedir

import "os"

// SyncData flushes a file's content to disk.
func SyncData(file *os.File) error { return file.Sync() }
