package main

import (
	"context"

	machinelan "airbridge/bridge/lan"
	"airbridge/hwtest/console"
	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/lan"
)

func gameConfig(title titles.Title) console.GameConfig {
	return console.GameConfig{
		Title: title, Slowness: *slowness, Searching: *hosting && *searching, Gateway: *gateway, Satisfied: func() { emit(event{Type: "pia_satisfied"}) },
	}
}

// verdict tells how a game ended. An interrupt has it leave, so a rule can be broken after one too.
func verdict(broken error) error {
	if broken == nil {
		emit(event{Type: "pia_parted"})
	} else {
		report(ldn.MAC{}, broken)
	}
	return broken
}

func play(ctx context.Context, title titles.Title, config console.Config) error {
	c, err := start(ctx, title, config)
	if err != nil {
		return err
	}
	emit(event{Type: "seated", IP: c.Self().Addr, MAC: c.Self().MAC})
	game := gameConfig(title)
	err = console.Play(ctx, c, game)
	if _ = c.Close(); err != nil || !game.Searching { // Close never fails.
		return verdict(err)
	}
	*hosting = false
	return play(ctx, title, config)
}

func playLAN(ctx context.Context, title titles.Title) error {
	found, err := machinelan.Find(*lanMode)
	if err != nil {
		return err
	}
	emit(event{Type: "seated", IP: found.Addr.Addr()})
	return verdict(console.PlayLAN(ctx, lan.System(found.Addr), *hosting, gameConfig(title)))
}
