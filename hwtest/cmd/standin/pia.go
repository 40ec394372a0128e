package main

import (
	"context"

	"airbridge/hwtest/console"
	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/lan"
)

func gameConfig(title titles.Title) console.GameConfig {
	return console.GameConfig{Title: title, Slowness: *slowness, Searching: *hosting && *searching, Satisfied: func() { emit(event{Type: "pia_satisfied"}) }}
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
	subnet, err := lan.Open(*lanMode)
	if err != nil {
		return err
	}
	emit(event{Type: "seated", IP: subnet.Address.Addr()})
	return verdict(console.PlayLAN(ctx, subnet, *hosting, gameConfig(title)))
}
