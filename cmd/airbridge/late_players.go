package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"airbridge/ldn"
	"airbridge/ldn/userfile"
)

// latePlayer is a console whose seat a bridge takes before it asks.
type latePlayer struct {
	MAC      ldn.MAC      `json:"mac"`
	Name     string       `json:"name"`
	Platform ldn.Platform `json:"platform"`
}

func latePlayersFile() string { return settingsPath("consoles.json") }

// loadLatePlayers returns those that are remembered. Without them a console needs one more attempt, and no more.
func (a *app) loadLatePlayers() (late []ldn.Member) {
	var players []latePlayer
	text, err := os.ReadFile(latePlayersFile())
	if err == nil {
		err = json.Unmarshal(text, &players)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		a.note(fmt.Sprintf("warning: %s is ignored: %v", latePlayersFile(), err))
		return nil
	}
	for _, p := range players {
		if m := (ldn.Member{MAC: p.MAC, Name: p.Name, Platform: p.Platform}); m.Validate() == nil {
			late = append(late, m)
		}
	}
	return late
}

func (a *app) saveLatePlayers(late []ldn.Member) {
	players := []latePlayer{}
	for _, m := range late {
		players = append(players, latePlayer{m.MAC, m.Name, m.Platform})
	}
	if err := userfile.Replace(latePlayersFile(), append(appendValue(nil, players), '\n')); err != nil {
		a.note(fmt.Sprintf("warning: consoles will not be remembered: %v", err))
	}
}
