package statedir

import "os"

// Relink makes a symlink, or replaces one in a single step, since it may be in use.
func Relink(target, link string) error {
	temp := link + "." + NewID()
	if err := os.Symlink(target, temp); err != nil {
		return err
	}
	return os.Rename(temp, link)
}
