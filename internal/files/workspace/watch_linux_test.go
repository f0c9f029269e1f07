package workspace

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestAnIdleWorkspaceIsScannedAgainOnlyIfItHasChanged(t *testing.T) {
	b := newFixture(t)
	files := []string{"dir/deep/file=right"}
	for i := range minWatched {
		files = append(files, fmt.Sprintf("many/%d=", i))
	}
	tree := b.tree(files...)
	const show = "cat dir/deep/file; echo; ls dir/deep; stat -c %a dir/deep/file"
	for i, meanwhile := range []string{
		"cat dir/deep/file", "echo wrong >dir/deep/file", "rm dir/deep/file", "touch dir/deep/new", "chmod 600 dir/deep/file",
		"mv dir ../moved", "cd ..; mv tree old; mkdir tree",
	} {
		plan := Plan{Owner: fmt.Sprint("writer", i), Tree: tree}
		b.run(plan, "mkdir made; echo x >made/result")
		if !b.Wrote(plan) {
			t.Fatal("the job's file was not found")
		}
		cmd := exec.Command("sh", "-c", meanwhile)
		cmd.Dir = filepath.Join(b.workspaceOf(plan.Owner), treeDir)
		b.must(cmd.Run())
		if holds := b.recent.scanOf(b.recent.area, nil) != nil; holds != (i == 0) {
			t.Errorf("after %q, the last scan holds: %v", meanwhile, holds)
		}
		b.check(b.run(Plan{Owner: fmt.Sprint("reader", i), Tree: tree}, show+"; ls"), "right file 644 dir many")
		if i == 0 {
			b.check(b.listed(plan.Owner), "made/result")
		}
	}
}
