package cli

import (
	"slices"
	"strings"

	"hecate/internal/job"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

func parseRef(arg string) (job.Ref, error) {
	ref, err := job.ParseRef(arg)
	return ref, wire.Invalid.Wrap(err)
}

// parseRefs parses job ids. One argument may hold several, separated by commas.
func parseRefs(args []string) (refs []job.Ref, err error) {
	for arg := range strings.SplitSeq(strings.Join(args, ","), ",") {
		ref, err := parseRef(arg)
		if err != nil {
			return nil, err
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

// expandNodes lists the node names in patterns such as n[01-40].
func expandNodes(patterns []string) (names []string, err error) {
	for _, pattern := range patterns {
		more, err := text.Expand(pattern)
		if err != nil {
			return nil, wire.Invalid.Wrap(err)
		}
		names = append(names, more...)
	}
	return names, nil
}

// expandNodesOrAll is like expandNodes, but returns nil if a pattern is "all". In a request, no names means all nodes.
func expandNodesOrAll(patterns []string) ([]string, error) {
	if slices.Contains(patterns, "all") {
		return nil, nil
	}
	return expandNodes(patterns)
}
