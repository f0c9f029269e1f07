package coordinator

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/results"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// A node's list of a job's files is read up to mostListed of them, and those that are wanted may take mostWanted bytes.
const (
	mostListed = 10_000_000
	mostWanted = 64 << 20
	// namesKept is how many files of a place are remembered by name. An array has many places, and keeps fewer.
	namesKept, namesKeptInArray = 10, 3
	longestName                 = 200
)

var errTooMany = errors.New("they are too many; have the job put them in an archive")

// listing is the files that a job wrote in one place.
type listing struct {
	state.Collection
	job.Inventory
	// wanted holds the files to fetch. The Inventory does not count them as Left.
	wanted []workspace.File
	// unfetched counts the results that are neither wanted nor fetched before.
	unfetched int
	newest    []workspace.File
	// unmatched holds the patterns of --out that no file has matched.
	unmatched []string
}

// list asks a node for the files in a place. more holds patterns to look for besides those of --out.
func list(ctx context.Context, session *wire.Session, c state.Collection, more []string, wants func(workspace.File) bool) (*listing, error) {
	const entrySize = 64
	l, out := &listing{Collection: c, unmatched: slices.Clone(c.Request.Options.Out)}, c.Request.Out()
	listed, size := 0, 0
	request := agentapi.ResultsRequest{Owner: c.Place.Owner, Patterns: slices.Concat(out, more)}
	err := agentapi.Results.Each(ctx, session, request, func(files []workspace.File) error {
		for _, file := range files {
			file.Path = text.Clip(file.Path, unix.PathMax)
			wanted := wants(file)
			if wanted {
				l.wanted, size = append(l.wanted, file), size+entrySize+len(file.Path)+len(file.Link)
			}
			l.count(file, wanted, isResult(out, file))
		}
		if listed += len(files) + 1; listed > mostListed || size > mostWanted {
			return errTooMany
		}
		return nil
	})
	for _, file := range l.newest {
		l.Names = append(l.Names, l.shortName(file))
	}
	return l, err
}

// isResult reports whether a job asked for a file, and it is of a kind that is ever delivered.
func isResult(out []string, file workspace.File) bool {
	return workspace.Matches(out, file.Path) && results.Refusal(file) == ""
}

func (l *listing) count(file workspace.File, wanted, result bool) {
	l.Count, l.Bytes = l.Count+1, l.Bytes+min(max(0, file.Stamp.Size), 1<<39)
	if result {
		l.Results++
		l.unmatched = slices.DeleteFunc(l.unmatched, func(pattern string) bool {
			return workspace.Matches(l.Request.Files.Rooted([]string{pattern}), file.Path)
		})
	}
	if !wanted {
		l.leave(file, result)
	}
	most := namesKept
	if len(l.Request.Tasks) > 0 {
		most = namesKeptInArray
	}
	if at, _ := slices.BinarySearchFunc(l.newest, file, func(a, b workspace.File) int {
		return cmp.Or(cmp.Compare(b.Stamp.Modified, a.Stamp.Modified), strings.Compare(a.Path, b.Path))
	}); at < most {
		l.newest = slices.Insert(l.newest[:min(len(l.newest), most-1)], at, file)
	}
}

// leave counts a file that is not fetched now.
func (l *listing) leave(file workspace.File, result bool) {
	if file.Fetched || results.Refusal(file) != "" {
		return
	}
	l.Left, l.Example = l.Left+1, cmp.Or(l.Example, l.shortName(file))
	if result {
		l.unfetched++
	}
}

func (l *listing) shortName(file workspace.File) string {
	return text.Clip(l.Request.Files.FromStart(file.Path), longestName)
}

// download writes a listed file from an offset on.
func download(ctx context.Context, session *wire.Session, owner string, file workspace.File, offset int64, to io.Writer) error {
	err := agentapi.Fetch.Each(ctx, session, agentapi.FetchRequest{Owner: owner, File: file, Offset: offset}, func(data []byte) error {
		if offset += int64(len(data)); offset > file.Stamp.Size {
			return errors.New("it is longer than was announced")
		}
		_, err := to.Write(data)
		return err
	})
	if ctx.Err() != nil {
		return wire.ErrBroken // what has arrived is kept
	}
	return err
}

// byAge sorts files by the times at which the job wrote them, oldest first.
func byAge(files []workspace.File) {
	slices.SortStableFunc(files, func(a, b workspace.File) int { return cmp.Compare(a.Stamp.Modified, b.Stamp.Modified) })
}
