package profile_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"hecate/internal/render/units"
	"hecate/profile"
)

func measured(value float64) profile.Figure {
	return profile.Figure{Value: value, Source: profile.Measured}
}

func TestVRAMIsTheLargestCardAndNeverUnifiedMemory(t *testing.T) {
	var p profile.Profile
	card := profile.GPU{Name: "RTX 3080", Total: 10 * units.GB}
	p.Describe(profile.Host{GPUs: []profile.GPU{card, card}})
	if p.VRAMGB.Value != 10 || p.GPUName != "2x RTX 3080" {
		t.Errorf("got %q with %+v", p.GPUName, p.VRAMGB)
	}
	p.Describe(profile.Host{RAM: 16 * units.GB, GPUs: []profile.GPU{{Name: "M2", Total: 16 * units.GB, Unified: true}}})
	if p.VRAMGB.Known() || p.Inputs().Score() != 0.5 {
		t.Errorf("got %+v and a score of %g", p.VRAMGB, p.Inputs().Score())
	}
}

func TestAProfileSaysWhereEachFigureCameFrom(t *testing.T) {
	taken := profile.Take(t.Context(), profile.Options{NodeID: "here", NPUTOPS: 11, Dir: "/no/such/directory"})
	data, err := json.Marshal(taken)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`"cpu_gflops":"measured"`, `"memory_bandwidth_gbps":"measured"`, `"network_latency_ms":"measured"`,
		`"ram_gb":"detected"`,
		`"npu_tops":"declared"`, `"disk_write_mbps":null`, `"disk_write_mbps":"absent"`,
		`"disk_write_mbps":"/no/such/directory: no such file`,
	} {
		if !strings.Contains(string(data), want) {
			t.Errorf("%s is not in %s", want, data)
		}
	}
	saved, err := profile.Parse(append([]byte("\ufeff"), data...))
	if again, _ := json.Marshal(saved); err != nil || string(again) != string(data) {
		t.Errorf("it reads back as %s, %v", again, err)
	}
}

func TestASavedProfileIsScoredOnWhatItHas(t *testing.T) {
	p, err := profile.Parse([]byte(`{"cpu_gflops": 250, "RAM_GB": 32, "gpu_vram_gb": null, "extra": [1]}`))
	if err != nil || p.Inputs().Score() != 3.5 || p.VRAMGB.Known() {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestParseErrorsNameTheField(t *testing.T) {
	for data, want := range map[string]string{
		`{"ram_gb": -8}`:                                "ram_gb: -8 is negative",
		`{"cpu_gflops": "fast"}`:                        `cpu_gflops: "fast" is not a number`,
		`{"npu_tops": 1e300}`:                           "npu_tops: 1e300 is too large",
		`{"node_id": 7}`:                                "node_id: a JSON number",
		`{"ram_gb": 8, "sources": {"ram_gb": "guess"}}`: `ram_gb: unknown source "guess"`,
		"{\"ram_gb\": 8,\n\"cpu_gflops\": 1":            "line 2, at cpu_gflops: the file is truncated",
		`{"ram_gb": NaN}`:                               "line 1, at ram_gb: not valid JSON",
		`[]`:                                            "not a profile",
		`{"name": "left-pad"}`:                          "not a profile",
		"":                                              "the file is empty",
	} {
		if _, err := profile.Parse([]byte(data)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", data, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"node_id": "a", "ram_gb": 8, "sources": {"ram_gb": "detected"}}`)
	f.Fuzz(func(t *testing.T, data string) {
		if p, err := profile.Parse([]byte(data)); err == nil && !(p.Inputs().Score() < 1e12) {
			t.Errorf("its score is %g", p.Inputs().Score())
		}
	})
}

func TestOnlyACleanProfileReplacesACleanBaseline(t *testing.T) {
	full := profile.Profile{GFLOPS: measured(800), DiskWrite: measured(500)}
	loaded := profile.Profile{GFLOPS: measured(300), Caveat: "taken under load"}
	history := profile.History{}.Add(loaded)
	expect := func(want profile.Profile, slowdown string) {
		t.Helper()
		if got, _ := history.Baseline(); !reflect.DeepEqual(got, want) || history.Slowdown() != slowdown {
			t.Errorf("got %+v and %q", got, history.Slowdown())
		}
	}
	expect(loaded, "")
	history = history.Add(full)
	for range 200 {
		history = history.Add(loaded)
	}
	expect(full, "")
	history = history.Add(profile.Profile{GFLOPS: measured(520), Fast: true})
	expect(profile.Profile{GFLOPS: measured(520), DiskWrite: measured(500)}, "compute 35% below its usual 800 GFLOPS")
}

func TestGuard(t *testing.T) {
	hog := []profile.Process{{Name: "ours", Cores: 4, Own: true}, {Name: "firefox", Cores: 3}}
	samples := map[rune]profile.Sample{
		'.': {Foreign: new(0.1), Contention: new(0.0)},
		'H': {Foreign: new(0.95), Contention: new(0.5), Heaviest: hog},
		'm': {Foreign: new(0.7), Contention: new(0.0)},
		'C': {Foreign: new(0.1), Contention: new(0.5)},
		'O': {Foreign: new(0.0), Contention: new(0.9), Memory: new(0.99), OwnWork: true},
		'?': {},
	}
	for sequence, want := range map[string]string{
		"HH.HH.":      "",
		"HHH":         "yielding to firefox",
		"HHHmmmmm..":  "yielding to firefox",
		"HHH???":      "yielding to firefox",
		"HHH...":      "",
		"mmmmmm":      "",
		"CCC":         "running 50% slower than when profiled",
		"OOOOOOOOOCC": "",
	} {
		var guard profile.Guard
		for _, letter := range sequence {
			guard.Observe(samples[letter], 0.85, 0.6)
		}
		if guard.Busy() != want {
			t.Errorf("%s: got %q, want %q", sequence, guard.Busy(), want)
		}
	}
}
