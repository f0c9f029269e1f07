package ui

import (
	"strconv"
	"strings"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/ui/internal/jobs"
)

// This file gives the command lines that do what keys do. Each function is, or returns, a binding's Command.

// command returns a binding's Command function for a fixed command line.
func command(line string) func() string { return func() string { return line } }

// jobCommand is like command. It replaces {} with the selected job's id.
func (s *selection) jobCommand(line string) func() string {
	return func() string {
		j, _ := s.selectedJob()
		return strings.ReplaceAll(line, "{}", j.Ref.String())
	}
}

// nodeCommand is like jobCommand, for the selected node's name.
func (s *selection) nodeCommand(line string) func() string {
	return func() string {
		n, _ := s.selectedNode()
		return strings.ReplaceAll(line, "{}", text.Quote(n.Name))
	}
}

// nodeToggle gives one of two commands for the selected node.
func (s *selection) nodeToggle(condition func() bool, ifSo, otherwise string) func() string {
	return func() string {
		n, _ := s.selectedNode()
		return either(condition(), ifSo, otherwise) + " " + text.Quote(n.Name)
	}
}

func (s *selection) priorityCommand(change int) func() string {
	return func() string {
		j, _ := s.selectedJob()
		return "update " + j.Ref.String() + " --priority " + strconv.Itoa(j.Priority+change)
	}
}

func cancelCommand(all []clientapi.Job) string { return "cancel " + joinIDs(all, " ") }

// retryCommand has a command for each job, because retry takes one.
func retryCommand(all []clientapi.Job) string { return "retry " + joinIDs(all, "; hecate retry ") }

func holdCommand(all []clientapi.Job) string {
	return either(jobs.AllHeld(all), "release ", "hold ") + joinIDs(all, " ")
}

func joinIDs(all []clientapi.Job, separator string) string {
	ids := make([]string, len(all))
	for i, j := range all {
		ids[i] = j.Ref.String()
	}
	return strings.Join(ids, separator)
}

func either(condition bool, ifSo, otherwise string) string {
	if condition {
		return ifSo
	}
	return otherwise
}
