package coordinator

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/files/workspace"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
)

// placeOf describes a job with `--out *.png` that was submitted from the directory "src" of a new project.
func placeOf(t *testing.T) (place state.Collection, root string) {
	root = filepath.Join(t.TempDir(), "project")
	must(t, os.MkdirAll(filepath.Join(root, "src"), 0o700))
	place.Request = &jobspec.Request{}
	place.Request.Files = jobspec.Files{Root: root, Start: "src", RootInode: blob.Inode(root)}
	place.Request.Options.Out = []string{"*.png"}
	return place, root
}

func TestWhatGetFetches(t *testing.T) {
	place, root := placeOf(t)
	for want, request := range map[string]clientapi.GetRequest{
		"top.txt src/a.txt src/b.png": {},
		"src/a.txt":                   {Patterns: []string{"*.txt"}},
		"top.txt":                     {Patterns: []string{"../*.txt"}},
		"src/b.png":                   {Finish: true},
	} {
		request.Dir = root
		var got []string
		for _, path := range []string{"top.txt", "src/a.txt", "src/b.png"} {
			if fetchFor(request, place).wants(workspace.File{Path: path}) {
				got = append(got, path)
			}
		}
		expect(t, fmt.Sprintf("%+v", request), strings.Join(got, " "), want)
	}
}

func TestWhereGetPutsFiles(t *testing.T) {
	place, root := placeOf(t)
	elsewhere := t.TempDir()
	check := func(what string, request clientapi.GetRequest, dir string, isRoot bool) {
		t.Helper()
		f := fetchFor(request, place)
		expect(t, what+", the directory", f.dir, dir)
		expect(t, what+", whether that is the root", f.dirIsRoot, isRoot)
	}
	check("from the start directory", clientapi.GetRequest{Dir: root + "/src"}, root, true)
	check("from the root", clientapi.GetRequest{Dir: root}, root, true)
	check("from elsewhere", clientapi.GetRequest{Dir: elsewhere}, elsewhere, false)
	check("finishing from elsewhere", clientapi.GetRequest{Dir: elsewhere, Finish: true}, root, true)

	moved := root + "-moved"
	must(t, os.Rename(root, moved))
	check("from the moved project", clientapi.GetRequest{Dir: moved + "/src"}, moved, true)
	check("finishing without the project", clientapi.GetRequest{Dir: elsewhere, Finish: true}, elsewhere, false)
}

func TestPages(t *testing.T) {
	for want, items := range map[string][]int{"[[]]": nil, "[[1 2]]": {1, 2}, "[[1 2] [3]]": {1, 2, 3}} {
		expect(t, fmt.Sprint(items), fmt.Sprint(pages(items, 2)), want)
	}
}
