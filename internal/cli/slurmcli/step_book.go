package slurmcli

import (
	"io"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// stepBook is a file that a job's steps share. Its length counts them, and a lock on a byte stands for a cpu or a card. The
// kernel frees those when a step ends, however that happens.
type stepBook struct{ *os.File }

// The bytes that are locked. Cpus count up from firstCPU, and cards from firstCard.
const (
	takingByte = 0
	firstCPU   = 1
	firstCard  = 1 << 24
)

// openStepBook opens the book in an attempt's directory. Without one, the step is alone.
func openStepBook(dir string) (stepBook, error) {
	if dir != "" {
		file, err := os.OpenFile(filepath.Join(dir, "steps"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
		return stepBook{file}, err
	}
	file, err := os.CreateTemp("", "steps")
	if err == nil {
		err = os.Remove(file.Name())
	}
	return stepBook{file}, err
}

func (b stepBook) nextID() (string, error) {
	if _, err := b.WriteString("."); err != nil {
		return "", err
	}
	count, err := b.Seek(0, io.SeekCurrent)
	return strconv.FormatInt(count-1, 10), err
}

func (b stepBook) lock(command int, kind int16, first, count int) error {
	return unix.FcntlFlock(b.Fd(), command, &unix.Flock_t{Type: kind, Start: int64(first), Len: int64(count)})
}

// take locks some of the job's cpus and cards, or else none, and returns the positions of the cards.
func (b stepBook) take(cpus, ofCPUs, cards, ofCards int) (taken []int, ok bool, err error) {
	if err := b.lock(unix.F_SETLKW, unix.F_WRLCK, takingByte, 1); err != nil {
		return nil, false, err
	}
	grab := func(first, wanted, total int) (got []int) {
		for i := 0; i < total && len(got) < wanted; i++ {
			if b.lock(unix.F_SETLK, unix.F_WRLCK, first+i, 1) == nil {
				got = append(got, i)
			}
		}
		return got
	}
	taken = grab(firstCard, cards, ofCards)
	if len(taken) == cards && len(grab(firstCPU, cpus, ofCPUs)) == cpus {
		return taken, true, b.lock(unix.F_SETLK, unix.F_UNLCK, takingByte, 1)
	}
	return nil, false, b.lock(unix.F_SETLK, unix.F_UNLCK, 0, 0) // a length of zero means all
}
