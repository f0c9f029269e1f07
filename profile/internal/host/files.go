// Package host reads what the operating system reports about this machine. Its functions take the root of a file
// system, so that tests can use fixtures.
package host

import (
	"io/fs"
	"os"
	"strconv"
	"strings"
)

// Root is the real file system.
var Root = os.DirFS("/")

// Text returns a small file's content without surrounding white space, or "" if the file cannot be read.
func Text(root fs.FS, path string) string {
	data, _ := fs.ReadFile(root, path)
	return strings.TrimSpace(string(data))
}

// Number returns the integer that a file holds.
func Number(root fs.FS, path string) (int64, bool) {
	n, err := strconv.ParseInt(Text(root, path), 10, 64)
	return n, err == nil
}

// Keyed returns the integer after key in a file of "key value" lines.
func Keyed(root fs.FS, path, key string) (int64, bool) {
	for line := range strings.Lines(Text(root, path)) {
		if fields := strings.Fields(line); len(fields) >= 2 && fields[0] == key {
			n, err := strconv.ParseInt(fields[1], 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}
