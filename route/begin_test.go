package route_test

import (
	"testing"
	"time"

	hjob "hecate/internal/job"
	"hecate/route"
)

func TestBeginReadsTimesDatesAndDelays(t *testing.T) {
	zone := time.FixedZone("east", 2*3600)
	now := time.Date(2030, 1, 31, 21, 30, 20, 0, zone)
	for written, want := range map[string]string{
		"22:00": "2030-01-31T22:00:00+02:00", "9:15": "2030-02-01T09:15:00+02:00", "21:30": "2030-01-31T21:30:00+02:00",
		"10pm": "2030-01-31T22:00:00+02:00", "tomorrow": "2030-02-01T00:00:00+02:00", "noon": "2030-02-01T12:00:00+02:00",
		"now+60": "2030-01-31T21:31:20+02:00", "now+1hour": "2030-01-31T22:30:20+02:00", "90m": "2030-01-31T23:00:20+02:00",
		"2030-03-01": "2030-03-01T00:00:00+02:00", "2030-03-01 08:00": "2030-03-01T08:00:00+02:00",
		"2030-03-01T08:00:00Z": "2030-03-01T08:00:00Z",
	} {
		if got := route.FixBegin([]route.Setting{{Key: "begin", Value: written}}, now)[0].Value; got != want {
			t.Errorf("%s: got %s, want %s", written, got, want)
		}
	}
	for _, bad := range []string{"", "25:00", "22", "soon", "2030-02-30", "now-1h"} {
		if _, err := route.ParseBegin(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestSignalReadsSlurmsFormsAndDurations(t *testing.T) {
	for written, want := range map[string]hjob.Warning{
		"USR1@60s": {Signal: "USR1", Before: time.Minute}, "sigusr2": {Signal: "USR2", Before: time.Minute},
		"B:10@90":   {Signal: "USR1", Before: 90 * time.Second, To: hjob.Leader},
		"R:TERM@2m": {Signal: "TERM", Before: 2 * time.Minute},
		"KILL@1m":   {}, "USR1@": {}, "X:USR1": {}, "USR1@-5": {},
	} {
		options, err := route.Options{}.With(route.Setting{Key: "signal", Value: written})
		if options.Signal != want || (err != nil) != (want == hjob.Warning{}) {
			t.Errorf("%s: got %+v, %v", written, options.Signal, err)
		}
	}
}
