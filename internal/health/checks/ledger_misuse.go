package checks

import (
	"maps"
	"slices"

	"hecate/internal/render/text"
)

var ledgerMisuse = Check{Code: "ledger-misuse", Area: SwarmArea, Scope: OnNode, BySubject: true, evaluate: checkLedgerMisuse}

func checkLedgerMisuse(e *Evaluation) {
	if e.Sharing == nil {
		return
	}
	const maxUsers, maxLines = 16, 4
	byUser := map[string][]string{}
	for _, trouble := range e.Sharing.Troubles {
		if user := text.Clip(trouble.User, 40); len(byUser[user]) < maxLines && len(byUser) < maxUsers {
			byUser[user] = append(byUser[user], user+" "+text.Clip(trouble.What, 300))
		}
	}
	for _, user := range slices.Sorted(maps.Keys(byUser)) {
		e.report(Symptom{
			Severity: Warning, Subject: user, Summary: user + " is disturbing the ledger", Evidence: byUser[user],
			Cause: "a mistake, a much newer hecate, or an attempt to get ahead",
			Next:  "ask that user to put it right; hecate goes on without it, and may not see that user's jobs",
		})
	}
}
