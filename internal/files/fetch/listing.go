package fetch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"hecate/internal/files/results"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// The bounds on a node's list of a job's files.
const (
	maxListedFiles = 10_000_000
	// maxWantedMemory bounds the list of wanted files, in bytes. Each entry takes entryOverhead plus its names.
	maxWantedMemory = 64 << 20
	entryOverhead   = 64
	// maxCountedSize bounds the size that is counted for one file, so that the sum cannot overflow.
	maxCountedSize = 1 << 39
	// namesKept is how many files of a place are remembered by name. An array has many places, and keeps fewer.
	namesKept, namesKeptInArray = 10, 3
	maxNameLength               = 200
)

// ErrTooManyFiles means that a list of files is over its bounds.
var ErrTooManyFiles = errors.New("they are too many; have the job put them in an archive")

// Listing describes the files that a job wrote in one place.
type Listing struct {
	clientapi.Collection
	job.Inventory
	// Wanted holds the files to fetch, oldest first. The Inventory does not count them as Unfetched.
	Wanted []workspace.File
	// unfetched counts the results that have not been fetched before, and are not being fetched now.
	unfetched int
	// newest holds the few files that were written last, newest first.
	newest []workspace.File
	// unmatched holds the patterns of --out that no file has matched.
	unmatched []string
}

// List asks a source for the files in a place. patterns are looked for in addition to those of --out. wants selects
// the files to fetch. After an error, the listing holds what had arrived.
func List(
	ctx context.Context, source Source, c clientapi.Collection, patterns []string, wants func(workspace.File) bool,
) (*Listing, error) {
	l := &Listing{Collection: c, unmatched: slices.Clone(c.Request.Options.Out)}
	out := c.Request.Out()
	listed, memory := 0, 0
	err := source.List(ctx, slices.Concat(out, patterns), func(files []workspace.File) error {
		for _, file := range files {
			file.Path = text.Clip(file.Path, unix.PathMax)
			requested := IsResult(out, file)
			l.count(file, requested)
			if wants(file) {
				l.Wanted = append(l.Wanted, file)
				memory += entryOverhead + len(file.Path) + len(file.Link)
			} else {
				l.countLeft(file, requested)
			}
		}
		listed += len(files) + 1 // empty batches count too, so that a node cannot send them for ever
		if listed > maxListedFiles || memory > maxWantedMemory {
			return ErrTooManyFiles
		}
		return nil
	})
	for _, file := range l.newest {
		l.Names = append(l.Names, l.ShortName(file))
	}
	slices.SortStableFunc(l.Wanted, func(a, b workspace.File) int { return cmp.Compare(a.Stamp.Modified, b.Stamp.Modified) })
	return l, err
}

// IsResult reports whether a file matches a job's --out patterns, and is of a kind that can be delivered.
func IsResult(out []string, file workspace.File) bool {
	return workspace.Matches(out, file.Path) && results.Refusal(file) == ""
}

// count adds a file to the totals. requested says whether the file is a result.
func (l *Listing) count(file workspace.File, requested bool) {
	l.Count++
	l.Bytes += min(max(0, file.Stamp.Size), maxCountedSize)
	if requested {
		l.Results++
	}
	if requested || file.Link != "" { // a symlink that is refused gets a note of its own
		l.unmatched = slices.DeleteFunc(l.unmatched, func(pattern string) bool {
			return workspace.Matches(l.Request.Files.Rooted([]string{pattern}), file.Path)
		})
	}
	l.keepIfNewest(file)
}

func (l *Listing) keepIfNewest(file workspace.File) {
	limit := namesKept
	if len(l.Request.Tasks) > 0 {
		limit = namesKeptInArray
	}
	rank, _ := slices.BinarySearchFunc(l.newest, file, func(a, b workspace.File) int {
		return cmp.Or(cmp.Compare(b.Stamp.Modified, a.Stamp.Modified), strings.Compare(a.Path, b.Path))
	})
	if rank < limit {
		l.newest = slices.Insert(l.newest[:min(len(l.newest), limit-1)], rank, file)
	}
}

// countLeft counts a file that stays on the node, unless it was fetched before or can never be delivered.
func (l *Listing) countLeft(file workspace.File, requested bool) {
	if file.Fetched || results.Refusal(file) != "" {
		return
	}
	l.Unfetched++
	l.Example = cmp.Or(l.Example, l.ShortName(file))
	if requested {
		l.unfetched++
	}
}

// ShortName returns a file's path relative to where the job started, clipped for display.
func (l *Listing) ShortName(file workspace.File) string {
	return text.Clip(l.Request.Files.FromStart(file.Path), maxNameLength)
}

// Download passes on the content of a listed file, starting at offset.
func Download(ctx context.Context, source Source, file workspace.File, offset int64, to sparse.Sink) error {
	err := source.Read(ctx, file, offset, func(part sparse.Part) error {
		offset += part.Len()
		if offset > file.Stamp.Size {
			return errors.New("it is longer than was announced")
		}
		return cmp.Or(to(part), ctx.Err()) // holes that have already arrived may take long to hash
	})
	if ctx.Err() != nil || wire.Away.Is(err) {
		return wire.ErrBroken // with this error, the part that has arrived is kept for the next try
	}
	return err
}
