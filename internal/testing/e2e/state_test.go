//go:build linux

package e2e

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hecate/internal/host/version"
)

var newFixture = flag.Bool("new-fixture", false, "keep this version's state in testdata/state")

const fixtureTable = "[node.desk]\nslots = 2\n[job.tests]\nslo = '1m'\n"

// TestMakeAFixture saves this version's state in testdata/state. Run it once for each release that stores anything in a
// new way, and never change the files afterwards.
func TestMakeAFixture(t *testing.T) {
	if !*newFixture {
		t.Skip("it runs with -new-fixture")
	}
	desk, _ := newLAN(t).pair("")
	setTable(desk, fixtureTable)

	// Jobs 1 to 4 end in different ways. Job 5 outlives the daemons, and job 6 stays queued behind it.
	desk.Run(`git init -q project && cd project && echo snapshot >in
		hecate run -t tests --node desk 'echo result >left; echo out; echo err >&2'
		hecate run --node desk --array 1-3 'exit $((HECATE_TASK_ID == 2))'; ` +
		`hecate run --node peer 'echo far; exit 9'; hecate submit --cpus 999 true
		hecate submit --node desk '` + gate + `; echo adopted; exit 5'
		hecate submit --node desk --after-any 5 --env WORD=kept 'cat in; echo $WORD'
		hecate drain peer --reason repairs; hecate silence --for 9000d swapping`)
	desk.Await("hecate jobs 5", "running")
	desk.Run("hecate stop; touch go")
	desk.Await("pgrep -c hecate", "^0")

	machine, _ := filepath.Glob(desk.Path(".local/state/hecate/*/state.db"))
	// What the daemons make again at each start is left out.
	const save = `mkdir -p testdata/state && cp -a "$1" "$2" && cd "$2" && rm -r run *.log *.lock .git ledger path slurm-*`
	runLocally(t, exec.Command("sh", "-c", save, "sh", filepath.Dir(machine[0]), "testdata/state/"+version.Number))
}

// The fixtures' finished jobs have expired by now, so internal/coordinator/state checks those with a fake clock.
func TestStateOfEveryReleaseStillWorks(t *testing.T) {
	releases, err := os.ReadDir("testdata/state")
	if err != nil || len(releases) == 0 {
		t.Fatal("there are no fixtures: ", err)
	}
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			desk := newLAN(t).host("desk", "bash")
			setTable(desk, fixtureTable)
			machine := strings.TrimSuffix(desk.Run("hecate stop; ls -d .local/state/hecate/*/run"), "/run")
			runLocally(t, exec.Command("cp", "-aT", "testdata/state/"+release.Name(), desk.Path(machine)))
			desk.Root("chown -R op .local")

			expect(t, desk.Try("hecate wait 5"), 5)
			expect(t, desk.Try("hecate wait 6 && hecate logs 5 && hecate logs 6"), 0, "adopted\nsnapshot\nkept\n")
			expect(t, desk.Try("hecate submit true; hecate nodes --json"), 0, "7\n", `"name": "peer"`)
		})
	}
}

func TestDamagedOrNewerDatabaseIsReportedAndKept(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Run("hecate run true; hecate stop; ln -s .local/state/hecate/*/state.db db; cp db good")

	// Bytes 60 to 63 of an SQLite file are its schema version.
	for damage, want := range map[string]string{
		`printf '\0\0\1\0' | dd of=db bs=1 seek=60 conv=notrunc`:       "is from a newer hecate",
		"dd if=/dev/urandom of=db bs=4096 seek=1 count=8 conv=notrunc": "is damaged",
		"truncate -s 10000 db": "is damaged",
		"truncate -s 0 db":     "is damaged",
	} {
		desk.Run("cp good db; " + damage + "; cp db spoilt")
		expect(t, desk.Try("hecate submit true"), 1, want)
		desk.Run("cmp db spoilt")
	}
	expect(t, desk.Try("cp good db; hecate jobs 1"), 0, "done")
}

func TestRestoredDatabaseNeverConfusesJobsWithTheSameID(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate stop; ln -s .local/state/hecate/*/state.db db; cp db backup")
	desk.Run("hecate run 'echo old; echo old >left'; hecate submit 'echo old; " + gate + "'")
	desk.Await("hecate logs 2", "old")
	desk.Run("hecate stop; cp backup db")

	// Ids 1 and 2 are used again. The new jobs must not get the old jobs' output, exit codes or files.
	for range 2 {
		if result := desk.Try("hecate run 'echo new; exit 3'"); result.Code != 3 || result.Stdout != "new\n" {
			t.Errorf("got %s", result)
		}
	}
	if fetched := desk.Try("hecate get 1; cat left").Stdout; strings.Contains(fetched, "old") {
		t.Errorf("got %q", fetched)
	}
	peer.Await("pgrep -cf '[e]cho old'", "^0") // the old job 2 is killed
}

func TestNodeCanBePurgedAfterTheDatabaseIsDeleted(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate submit '" + gate + "'")
	desk.Await("hecate jobs 1", "running")

	// To the node, a fresh database is another coordinator, and job 1 belongs to the old one.
	desk.Run("hecate stop; rm .local/state/hecate/*/state.db; hecate add --yes peer")
	expect(t, desk.Try("hecate remove --purge --force peer"), 1, "it runs 1 job of another coordinator")
	openGate(peer)
	desk.Await("hecate remove --purge peer 2>&1", "results of 1 job of another coordinator.*--force")
	desk.Run("hecate remove --purge --force peer")
}

func TestUnwritableStateIsNotReportedAsDamaged(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Run("hecate run true; hecate stop; " +
		"ln -s .local/state/hecate/*/state.db db; ln -s .local/state/hecate/*/jobs jobs")
	expect(t, desk.Try("chmod 400 db; hecate jobs"), 1, "state.db: permission denied")
	expect(t, desk.Try("chmod 600 db; chmod 500 jobs; hecate doctor"), 1, "jobs: permission denied", "chmod -R u+rwX")
}
