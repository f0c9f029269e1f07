package units

import (
	"math"
	"testing"
	"time"
)

func TestParseBytes(t *testing.T) {
	for in, want := range map[string]int64{"4G": 4 * GB, "1.5g": 1536 * MB, "512 MiB": 512 * MB, " 2TB ": 2 * TB} {
		if got, err := ParseBytes(in); err != nil || got != want {
			t.Errorf("ParseBytes(%q) = %d, %v; want %d", in, got, err, want)
		}
	}
	for _, in := range []string{"", "4", "0G", "-1G", "1,5G", "G", "99999999T"} {
		if got, err := ParseBytes(in); err == nil {
			t.Errorf("ParseBytes(%q) = %d, want an error", in, got)
		}
	}
}

func TestParseDuration(t *testing.T) {
	for in, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1H30M": 90 * time.Minute, "10 min": 10 * time.Minute, "6ms": 6 * time.Millisecond,
		"1.5d": 36 * time.Hour, "1d2h": 26 * time.Hour, "02:00:00": 2 * time.Hour, "1-00:30:00": 1470 * time.Minute,
	} {
		if got, err := ParseDuration(in); err != nil || got != want {
			t.Errorf("ParseDuration(%q) = %v, %v; want %v", in, got, err, want)
		}
	}
	for _, in := range []string{"", "5", "0", "0s", "-3s", "10:00", "soon", "1d5"} {
		if got, err := ParseDuration(in); err == nil {
			t.Errorf("ParseDuration(%q) = %v, want an error", in, got)
		}
	}
}

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{Duration(8100 * time.Millisecond), "8.1s"},
		{Duration(21400 * time.Millisecond), "21s"},
		{Duration(250 * time.Second), "4m10s"},
		{Duration(2 * time.Hour), "2h"},
		{Age(250 * time.Second), "4m"},
		{Bytes(1536 * MB), "1.5 GB"},
		{Number(0), "0"},
		{Number(10), "10"},
		{Number(100), "100"},
		{Number(0.042), "0.042"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1.5G", "1-02:03:04", "2d4h", "90/m", "60%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if size, err := ParseBytes(s); err == nil && size <= 0 {
			t.Errorf("got the size %d", size)
		}
		if length, err := ParseDuration(s); err == nil && length <= 0 {
			t.Errorf("got the duration %v", length)
		}
		if rate, err := ParseRate(s); err == nil && (!(rate > 0) || math.IsInf(rate, 0)) {
			t.Errorf("got the rate %v", rate)
		}
		if share, err := ParseShare(s); err == nil && !(share > 0 && share <= 1) {
			t.Errorf("got the share %v", share)
		}
	})
}
