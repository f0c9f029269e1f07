package fetch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hecate/internal/files/blob"
	"hecate/internal/files/workspace"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
)

// placeOf describes a job with `--out *.png` that was submitted from the directory "src" of a new project.
func placeOf(t *testing.T) (place clientapi.Collection, root string) {
	root = filepath.Join(t.TempDir(), "project")
	if err := os.MkdirAll(filepath.Join(root, "src"), 0o700); err != nil {
		t.Fatal(err)
	}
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
			if Requested(request, place).wants(workspace.File{Path: path}) {
				got = append(got, path)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v fetches %q, want %q", request, got, want)
		}
	}
}

func TestWhereGetPutsFiles(t *testing.T) {
	place, root := placeOf(t)
	elsewhere := t.TempDir()
	check := func(what string, request clientapi.GetRequest, dir string, isRoot bool) {
		t.Helper()
		if f := Requested(request, place); f.dir != dir || f.dirIsRoot != isRoot {
			t.Errorf("%s: got %s (root: %t), want %s (root: %t)", what, f.dir, f.dirIsRoot, dir, isRoot)
		}
	}
	check("from the start directory", clientapi.GetRequest{Dir: root + "/src"}, root, true)
	check("from the root", clientapi.GetRequest{Dir: root}, root, true)
	check("from elsewhere", clientapi.GetRequest{Dir: elsewhere}, elsewhere, false)
	check("finishing from elsewhere", clientapi.GetRequest{Dir: elsewhere, Finish: true}, root, true)

	moved := root + "-moved"
	if err := os.Rename(root, moved); err != nil {
		t.Fatal(err)
	}
	check("from the moved project", clientapi.GetRequest{Dir: moved + "/src"}, moved, true)
	check("finishing without the project", clientapi.GetRequest{Dir: elsewhere, Finish: true}, elsewhere, false)
}
