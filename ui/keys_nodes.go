package ui

import (
	"hecate/ui/internal/files"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/nodes"
)

func (c controls) nodeKeys() []keymap.Binding {
	const listOrPage = keymap.NodeList | keymap.NodePage
	return []keymap.Binding{
		{
			Keys: keys("enter"), Scope: keymap.NodeList, Hint: "details", Help: "show the node's whole profile and load",
			Disabled: c.needNode(nil), Do: c.onNode(nodes.OpenPage),
			On: keymap.OnNode, Command: command("nodes --json"),
		},
		{
			Keys: keys("a"), Scope: listOrPage, Hint: "add", Help: "add the selected machine, or ask for another",
			Mutates: true, Do: c.addNode,
			Command: command("add HOST"),
		},
		{
			Keys: keys("L"), Scope: listOrPage | keymap.Triage, Hint: "login",
			Help:    "log in to a node that prompts for a login",
			Mutates: true, Disabled: c.needNode(nodes.MustNeedLogin), Do: c.onNode(nodes.Login),
			On: keymap.OnNode, Command: c.nodeCommand("login {}"),
		},
		{
			Keys: keys("D"), Scope: listOrPage | keymap.Swarm | keymap.Triage, Hint: "drain",
			Help:    "drain or resume the node (asks)",
			Mutates: true, Disabled: c.needNode(nodes.MustBeAdded), Do: c.onNode(nodes.ToggleDrain),
			On: keymap.OnNode, Sides: c.drainSides(),
			Command: c.nodeToggle(c.nodeIsPaused, "resume", "drain"),
		},
		{
			Keys: keys("Z"), Scope: listOrPage | keymap.Swarm | keymap.Triage | keymap.GPUs, Help: "start or stop the node (asks)",
			Mutates: true, Disabled: c.needNode(nodes.MustBeAdded), Do: c.onNode(nodes.TogglePower),
			On: keymap.OnNode, Sides: c.powerSides(),
			Command: c.nodeToggle(c.nodeIsUp, "sleep", "wake"),
		},
		{
			Keys: keys("S"), Scope: listOrPage | keymap.Triage, Hint: "shell", Help: "open a shell on the node",
			Mutates: true, Disabled: c.needNode(nodes.MustBeAdded), Do: c.onNode(nodes.Shell),
			On: keymap.OnNode, Names: "ssh",
		},
		{
			Keys: keys("!"), Scope: listOrPage | keymap.Triage, Hint: "run",
			Help:    "run a command on the node; in Triage, the finding's advised command",
			Mutates: true, Disabled: c.needNode(nodes.MustBeAdded), Do: c.runCommand,
			On: keymap.OnNode, Names: "exec", Command: c.nodeCommand("exec {} -- CMD"),
		},
		{
			Keys: keys("P"), Scope: listOrPage, Help: "profile the node again",
			Mutates: true, Disabled: c.needNode(nodes.MustBeUp), Do: c.onNode(nodes.Reprofile),
			On: keymap.OnNode, Names: "profile measure", Command: c.nodeCommand("profile --node {}"),
		},
		{
			Keys: keys("w"), Scope: listOrPage | keymap.GPUs, Hint: "who", HintIn: listOrPage,
			Help:    "show who has what: all users' holds, bookings and usage",
			Do:      func() { nodes.OpenWho(c) },
			Command: command("who"),
		},
		{
			Keys: keys("U"), Scope: listOrPage | keymap.Triage, Help: "show hecate's disk use on the node, by job",
			Disabled: c.needNode(nodes.MustBeUp), Do: c.onNode(files.OpenDiskUse),
			On: keymap.OnNode, Names: "du", Command: c.nodeCommand("du {}"),
		},
		{
			Keys: keys("C"), Scope: listOrPage | keymap.Triage, Help: "delete the node's caches and fetched results (asks)",
			Mutates: true, Disabled: c.needNode(nodes.MustBeUp), Do: c.onNode(files.CleanNode),
			On: keymap.OnNode, Names: "clean", Command: c.nodeCommand("clean {}"),
		},
		{
			Keys: keys("X"), Scope: listOrPage, Help: "remove the node (asks)",
			Mutates: true, Disabled: c.needNode(nodes.MustBeAdded), Do: c.onNode(nodes.Remove),
			On: keymap.OnNode, Names: "remove", Command: c.nodeCommand("remove {}"),
		},
	}
}

func (c controls) cardKeys() []keymap.Binding {
	return []keymap.Binding{
		{
			Keys: keys("b"), Scope: keymap.GPUs | keymap.NodeList | keymap.NodePage, Hint: "book", HintIn: keymap.GPUs,
			Help:    "book a card or the whole node (asks for the time)",
			Mutates: true, Disabled: c.needNode(nodes.MustBeUp), Do: c.book,
			On: keymap.OnNode, Command: func() string { return c.nodeCommand("book {} ")() + c.bookingFlags() },
		},
		{
			Keys: keys("B"), Scope: keymap.GPUs, Hint: "unbook", Help: "end your booking of the card (asks)", Mutates: true,
			Disabled: func() string {
				_, booked := c.gpus.OwnBooking()
				return either(booked, "", "you have no booking of this card")
			},
			Do:      c.gpus.Unbook,
			Command: func() string { b, _ := c.gpus.OwnBooking(); return "unbook " + b.ID },
		},
		{
			Keys: keys("enter"), Scope: keymap.GPUs, Hint: "details", Help: "show your job on the card, or else its node",
			Disabled: c.needNode(nil), Do: c.openCardHolder,
		},
		{
			Keys: keys("t"), Scope: keymap.GPUs, Help: "look 6 hours ahead, a day, three days or an hour", Names: "timeline",
			Do: c.gpus.NextSpan,
		},
	}
}
