package ssh

import "testing"

func TestAPeerWithNoAgentSaysWhatItRuns(t *testing.T) {
	for _, said := range []string{
		"'exec' is not recognized as an internal or external command,\r\noperable program or batch file.\r\n",
		"exec : The term 'exec' is not recognized as the name of a cmdlet, function, script file, or operable program.\r\n",
	} {
		if failure := diagnose(Target{}, said, nil); failure.Problem != NoAgent || failure.Said != "it runs Windows, for which hecate has no agent" {
			t.Errorf("got %+v", failure)
		}
	}
}

func FuzzWhatSSHPrints(f *testing.F) {
	f.Add("REMOTE HOST IDENTIFICATION HAS CHANGED\nOffending ED25519 key in /x:3\nHost key for a has changed\n")
	f.Add("host ssh-ed25519 AAAA\n")
	f.Fuzz(func(t *testing.T, said string) {
		parsePlatform(said)
		if key, ok := parseHostKey(said); ok && key.Fingerprint == "" || diagnose(Target{}, said, nil).Said == "" {
			t.Error("it says nothing")
		}
	})
}
