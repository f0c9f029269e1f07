package job

import "testing"

func FuzzParseRef(f *testing.F) {
	f.Add(" 7_3")
	f.Fuzz(func(t *testing.T, s string) {
		if ref, err := ParseRef(s); err == nil {
			if again, _ := ParseRef(ref.String()); again != ref || ref.Job < 0 || ref.Task < Whole {
				t.Errorf("got %v, and then %v", ref, again)
			}
		}
	})
}
