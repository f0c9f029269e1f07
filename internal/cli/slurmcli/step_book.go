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

// After takingByte, each node has bytesPerNode to lock. Its cpus count up from the first of them, and its cards from
// firstCard.
const (
	takingByte   = 0
	bytesPerNode = 1 << 18
	firstCard    = 1 << 17
)

// portion is some of a node's cpus and cards.
type portion struct{ cpus, cards int }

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

// take locks a portion on so many of some nodes. If too few have one free, it locks nothing and returns nil.
func (b stepBook) take(hosts []int, count int, want, of portion) (seats []seat, err error) {
	if err := b.lock(unix.F_SETLKW, unix.F_WRLCK, takingByte, 1); err != nil {
		return nil, err
	}
	grab := func(first, wanted, total int) (got []int) {
		for i := 0; i < total && len(got) < wanted; i++ {
			if b.lock(unix.F_SETLK, unix.F_WRLCK, first+i, 1) == nil {
				got = append(got, i)
			}
		}
		return got
	}
	for _, host := range hosts {
		first := takingByte + 1 + host*bytesPerNode
		cards := grab(first+firstCard, want.cards, of.cards)
		if len(cards) < want.cards || len(grab(first, want.cpus, of.cpus)) < want.cpus {
			_ = b.lock(unix.F_SETLK, unix.F_UNLCK, first, bytesPerNode) // at worst, they stay locked until the step ends
		} else if seats = append(seats, seat{host, cards}); len(seats) == count {
			return seats, b.lock(unix.F_SETLK, unix.F_UNLCK, takingByte, 1)
		}
	}
	return nil, b.lock(unix.F_SETLK, unix.F_UNLCK, 0, 0) // a length of zero means all
}
