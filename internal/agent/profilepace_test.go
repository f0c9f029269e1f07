package agent

import (
	"testing"
	"time"

	"hecate/profile"
)

func TestAProfileTakenUnderLoadIsRepeatedSoonAfterTheLoadEnds(t *testing.T) {
	now := time.Unix(1e9, 0)
	baseline := profile.Profile{TakenAt: now, Caveat: "taken under load: it got 40% of the cores"}
	pace := newProfilePace(now)
	// run feeds samples of a CPU load for a time, and counts the measurements.
	run := func(cpu float64, length time.Duration) (tries int) {
		for end := now.Add(length); now.Before(end); now = now.Add(watchedPeriod) {
			if pace.due(now, baseline, profile.Sample{CPU: &cpu}) {
				pace.tried(now)
				tries++
			}
		}
		return tries
	}
	if tries := run(0, 6*time.Hour); tries < 10 || tries > 25 {
		t.Errorf("a quiet node whose profiles never improve was measured %d times in six hours", tries)
	}
	if tries := run(0.9, time.Minute); tries != 0 {
		t.Errorf("it was measured %d times under load", tries)
	}
	if run(0, 14*time.Second) == 0 {
		t.Error("it was not measured once the load had ended")
	}
	baseline = profile.Profile{TakenAt: now}
	if tries := run(0.9, time.Minute) + run(0, time.Hour); tries != 0 {
		t.Errorf("a clean profile was repeated %d times", tries)
	}
}
