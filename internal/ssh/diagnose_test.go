package ssh

import "testing"

func TestAWindowsPeerIsReportedAsUnsupported(t *testing.T) {
	for _, stderr := range []string{
		"'exec' is not recognized as an internal or external command,\r\noperable program or batch file.\r\n",
		"exec : The term 'exec' is not recognized as the name of a cmdlet, function, script file, or operable program.\r\n",
	} {
		want := Failure{Problem: NoAgent, Said: "it runs Windows, for which hecate has no agent"}
		if got := diagnose(Target{}, stderr, nil); *got != want {
			t.Errorf("got %#v", got)
		}
	}
}

func FuzzWhatSSHPrints(f *testing.F) {
	f.Add("REMOTE HOST IDENTIFICATION HAS CHANGED\nOffending ED25519 key in /x:3\nHost key for a has changed\n")
	f.Add("host ssh-ed25519 AAAA\n")
	f.Fuzz(func(t *testing.T, output string) {
		parsePlatform(output)
		if key, ok := parseHostKey(output); ok && key.Fingerprint == "" {
			t.Error("the key has no fingerprint")
		}
		if diagnose(Target{}, output, nil).Said == "" {
			t.Error("the failure has no cause")
		}
	})
}
