package tablefile

import "testing"

func TestMoveRenamesTheServerAndReplacesAliases(t *testing.T) {
	move := Move{Host: "gpu1", Selves: []string{"big"}, SSH: map[string]string{"box": "op@10.0.0.2:22"}}
	const before = `[node."Big"] # the big one
ssh = "big"
slots = 0
tags = ["big"]
[node.box]
ssh = 'box' # an alias
[node.bigger]
ssh = "bigger"
[job.train]
needs = ["big"]
prefer = [
  "big", "bigger",
]
`
	const after = `[node."gpu1"] # the big one
# ssh = "big"
slots = 0
tags = ["big"]
[node.box]
ssh = "op@10.0.0.2:22" # an alias
[node.bigger]
ssh = "bigger"
[job.train]
needs = ["big"]
prefer = [
  "gpu1", "bigger",
]
`
	if got, err := move.Apply("routing.toml", []byte(before)); err != nil || string(got) != after {
		t.Errorf("got the error %v and the table\n%s", err, got)
	}
	for _, table := range []string{"[node]\nbig = { slots = 0 }\n", "[node.big]\nslots = 0\n[node.gpu1]\nslots = 1\n"} {
		if got, err := move.Apply("routing.toml", []byte(table)); err == nil {
			t.Errorf("the server would lose its settings in\n%s", got)
		}
	}
}
