package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"airbridge/bridge"
	"airbridge/bridge/room"
	"airbridge/ldn"
)

const (
	refreshPeriod = 250 * time.Millisecond
	// Without a terminal, the players' figures are told this often.
	jsonStatusPeriod, plainStatusPeriod = 2 * time.Second, 30 * time.Second
)

// bridgeView shows a bridge at work.
type bridgeView struct {
	*app
	game *gameFlags
	// sites is set if one side is a room.
	sites func() []room.Site
	// drawing is held while the live view is drawn, and while a question takes its place.
	drawing sync.Mutex
}

// bridgeEvent is a bridge.Event.
type bridgeEvent struct {
	From          string              `json:"from"`
	To            string              `json:"to"`
	Communication ldn.CommunicationID `json:"local_communication_id"`
	Session       hexBytes            `json:"session_id"`
	// The member is the player, or else the host.
	memberJSON
	Cause      string `json:"cause,omitempty"`
	Fix        string `json:"fix,omitempty"`
	name, line string
}

func (e bridgeEvent) kind() string { return e.name }
func (e bridgeEvent) text() string { return e.line }

func (e bridgeEvent) details() []string { return fixLines(e.Fix) }

func (v *bridgeView) report(e bridge.Event) {
	l := v.game.list(ldn.Sighting{Network: e.Network})
	out := bridgeEvent{From: e.From, To: e.To, Communication: e.Network.ID.Communication, Session: e.Network.ID.Session[:], memberJSON: newMemberJSON(e.Network.Host())}
	if out.name = "mirror_" + string(e.Kind); !e.Player.MAC.IsZero() {
		out.name, out.memberJSON = "player_"+string(e.Kind), newMemberJSON(e.Player)
	}
	if e.Err != nil {
		out.Cause = e.Err.Error()
	}
	switch e.Kind {
	case bridge.Opened:
		out.line = fmt.Sprintf("mirroring %s  %s, hosted by %q, from %s to %s", l.name(), l.game(), out.Name, e.From, e.To)
	case bridge.Closed:
		out.line = fmt.Sprintf("closed the mirror of %s: %v", l.name(), e.Err)
	case bridge.Failed:
		out.line, out.Fix = fmt.Sprintf("cannot mirror %s, hosted by %q, from %s to %s: %v", l.name(), out.Name, e.From, e.To, e.Err), remedyFor(e.Err).fix
	case bridge.Joined:
		out.line = fmt.Sprintf("joined from %s: %s", e.To, out.memberJSON)
	case bridge.Left:
		out.line = fmt.Sprintf("left: %s: %v", out.memberJSON, e.Err)
	case bridge.Refused:
		out.line, out.Fix = fmt.Sprintf("cannot seat %q (%s) on %s: %v", out.Name, out.MAC, e.From, e.Err), remedyFor(e.Err).fix
	case bridge.LateChanged:
		if e.To == string(viaAir) {
			v.saveLatePlayers(e.Late)
		}
		return
	}
	v.show(out)
}

// statusEvent is a bridge.Status.
type statusEvent struct {
	Stage   bridge.Stage `json:"stage"`
	From    string       `json:"from,omitempty"`
	To      string       `json:"to,omitempty"`
	Players []playerJSON `json:"players"`
	Sites   []siteJSON   `json:"sites,omitempty"`
	heading string
}

type playerJSON struct {
	memberJSON
	Side    string `json:"side"`
	Packets uint64 `json:"packets"`
	Dropped uint64 `json:"dropped"`
	// These are null until the player has answered a probe.
	RoundTrip *float64 `json:"round_trip_ms"`
	Loss      *float64 `json:"loss"`
}

func (statusEvent) kind() string   { return "status" }
func (e statusEvent) text() string { return e.heading }

func (e statusEvent) details() []string {
	if !e.hasPlayers() {
		return siteLines(e.Sites)
	}
	rows := [][]string{{"", "PLAYER", "SIDE", "ADDRESS", "PACKETS", "LOSS", "ROUND TRIP"}}
	for _, p := range e.Players {
		loss, roundTrip := "?", "?"
		if p.RoundTrip != nil {
			loss, roundTrip = fmt.Sprintf("%.0f%%", *p.Loss*100), fmt.Sprintf("%.1f ms", *p.RoundTrip)
		}
		rows = append(rows, []string{"", p.Name, p.Side, p.IP.String(), strconv.FormatUint(p.Packets, 10), loss, roundTrip})
	}
	return append(tabulate(rows), siteLines(e.Sites)...)
}

func (e statusEvent) hasPlayers() bool { return e.Stage == bridge.Seated || e.Stage == bridge.Playing }

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func (v *bridgeView) describe(s bridge.Status) statusEvent {
	e := statusEvent{Stage: s.Stage, From: s.From, To: s.To, Players: []playerJSON{}, heading: "waiting for either side to host"}
	if s.Stage != bridge.Searching {
		var stages []string
		for _, stage := range []bridge.Stage{bridge.Heard, bridge.Mirrored, bridge.Seated, bridge.Playing} {
			if stages = append(stages, string(stage)); stage == s.Stage {
				stages[len(stages)-1] = "[" + strings.ToUpper(string(stage)) + "]"
			}
		}
		e.heading = fmt.Sprintf("%s  %s, %s to %s", strings.Join(stages, " > "), v.game.list(ldn.Sighting{Network: s.Network}).game(), s.From, s.To)
	}
	if v.sites != nil {
		e.Sites = describeSites(v.sites())
	}
	for _, p := range s.Players {
		player := playerJSON{memberJSON: newMemberJSON(p.Member), Side: p.Side, Packets: p.Packets, Dropped: p.Dropped}
		if p.RoundTrip != 0 {
			player.RoundTrip, player.Loss = new(milliseconds(p.RoundTrip)), new(p.Loss)
		}
		e.Players = append(e.Players, player)
	}
	return e
}

// follow keeps a terminal's view up to date, or else tells each stage, and now and then the figures.
func (v *bridgeView) follow(ctx context.Context, m *bridge.Mirror) {
	defer v.status("")
	live, period := !v.json && isTerminal(v.stderr) && isTerminal(v.stdout), plainStatusPeriod
	if v.json {
		period = jsonStatusPeriod
	}
	var (
		gist string
		told time.Time
	)
	for clock := time.Tick(refreshPeriod); ctx.Err() == nil; {
		switch e := v.describe(m.Status()); {
		case live:
			v.drawing.Lock()
			v.status(append([]string{e.text()}, e.details()...)...)
			v.drawing.Unlock()
		case string(e.Stage)+whoIsThere(e.Sites) != gist || (e.hasPlayers() || v.json && len(e.Sites) > 1) && time.Since(told) >= period:
			v.show(e)
			gist, told = string(e.Stage)+whoIsThere(e.Sites), time.Now()
		}
		select {
		case <-clock:
		case <-ctx.Done():
		}
	}
}

// ask puts a question to which the answer is no unless the user says yes.
func (v *bridgeView) ask(ctx context.Context, answers *bufio.Reader, question string) bool {
	v.drawing.Lock()
	defer v.drawing.Unlock()
	v.status("")
	_, _ = io.WriteString(v.stderr, printable(question)+" [y/N] ") // Unasked, the answer is no.
	line, _ := awaitInput(ctx, func() (string, error) { return answers.ReadString('\n') })
	line = strings.ToLower(strings.TrimSpace(line))
	return line == "y" || line == "yes"
}
