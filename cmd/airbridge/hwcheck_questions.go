package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"airbridge/ldn"
)

func (c *checkup) compareTimes(context.Context) outcome {
	if c.joinTime == 0 || c.consolePatience == 0 {
		return found(checkSkipped, "it needs the steps patience and join")
	}
	o := found(answerNo, "a join takes %.0f ms, and the console waits %.0f ms", milliseconds(c.joinTime), milliseconds(c.consolePatience))
	if c.joinTime < c.consolePatience {
		o.Result = answerYes
	}
	return o
}

func (c *checkup) compareAddresses(ctx context.Context) outcome {
	if len(c.addresses) < 2 {
		return found(checkSkipped, "it needs two sessions with the console")
	}
	first := c.addresses[0]
	if slices.ContainsFunc(c.addresses, func(address ldn.MAC) bool { return address != first }) {
		return found(answerNo, "it changed in the course of %d sessions", len(c.addresses))
	}
	shown := c.ask(ctx, fmt.Sprintf("In System Settings, under Internet, does the console's MAC address end in %02X-%02X?", first[4], first[5]))
	return found(answerYes, "it was the same in %d sessions; the same as in the settings: %s", len(c.addresses), shown)
}

// bridgeSteps need a real game on the far side, so a bridge runs and the user says what happened.
func (c *checkup) bridgeSteps() []step {
	const played, hosted = "With the console as host, did the two play?", "With the other side as host, did the two play?"
	impaired := func(netem string) string {
		return fmt.Sprintf("In another terminal run \"sudo tc qdisc replace dev %s root netem %s\". Does the game still play?", localInterface, netem)
	}
	return []step{
		{name: "pia5-bridge", question: "Does a Pia 5 title, such as mk8d or swsh, play through ldn_mitm?",
			try: c.bridged("Ryujinx on this machine", viaMitm, played, hosted)},
		{name: "ryuldn-bridge", question: "Does a game play through a RyuLDN server that gives out 169.254 addresses?",
			try: c.bridged("Ryujinx on this machine", viaRyuLDN, played, hosted)},
		{name: "delay-and-loss", question: "How much delay and loss does a title bear?",
			try: c.bridged("Ryujinx on this machine", viaMitm, played, impaired("delay 50ms loss 1%"), impaired("delay 150ms loss 3%"), impaired("delay 400ms loss 10%"))},
		{name: "foreign-constant-id", question: "Does Sword or Shield accept a peer's constant id from across a LAN-mode gateway, on each side?",
			try: c.bridged("a second console in LAN mode, on this machine's LAN", viaLANMode, played, hosted)},
	}
}

// bridged returns a step that runs a bridge, as the user would, and asks questions meanwhile.
func (c *checkup) bridged(needs string, far endpointKind, questions ...string) func(context.Context) outcome {
	return func(ctx context.Context) outcome {
		key, wanted := c.prompt(ctx, "This needs "+needs+". Type the game's key from \"airbridge titles\". [KEY, or Enter to skip]", func(line string) bool {
			_, known := c.flags.game.table.ByKey(line)
			return known || line == ""
		})
		if !wanted || key == "" {
			return found(checkSkipped, "it needs %s", needs)
		}
		m := &c.flags.medium
		args := []string{"bridge", m.via, string(far), "--config=", "--title", key, "--titles", c.flags.game.file, "--keys", m.keyFile, "--strategy", m.strategy}
		bridging, stop := context.WithCancel(ctx)
		defer stop()
		status, inner := make(chan int), *c.app
		inner.display, inner.stdin = &display{stdout: noteWriter{c.app.display}, stderr: noteWriter{c.app.display}}, nil
		go func() {
			ended := run(bridging, args, &inner)
			stop()
			status <- ended
		}()
		result, answers := checkSkipped, []string{"title " + key}
		for _, question := range questions {
			answer := c.ask(bridging, question)
			if answers = append(answers, fmt.Sprintf("%s %s", question, answer)); answer != checkSkipped {
				result = checkMeasured
			}
		}
		if stop(); <-status != 0 {
			return found(checkUnclear, "\"airbridge bridge air %s --title %s\" failed, for the cause that it printed", far, key)
		}
		return found(result, "%s", strings.Join(answers, "; "))
	}
}
