// Package air is the ldn.Medium that consoles use: LDN over Wi-Fi cards.
//
// A card does one thing at a time. Joining or hosting takes a card, from a watch if need be; a watch with no card of
// its own still hears the channels of the busy ones.
package air

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"airbridge/ldn"
	"airbridge/ldn/frame"
	"airbridge/ldn/keys"
	"airbridge/radio"
	"airbridge/radio/dot11"
)

// Channels are those that consoles use. Games keep to the first three unless they choose otherwise.
var Channels = []dot11.Channel{1, 6, 11, 36, 40, 44, 48}

// ErrNoFreeCard is returned for one seat more than there are cards. It is also a radio.ErrBusy.
var ErrNoFreeCard = fmt.Errorf("%w: each seat needs a card of its own", radio.ErrBusy)

// Config describes a Medium.
type Config struct {
	// Keys may be nil; encrypted networks are then only listed.
	Keys *keys.Set
	// Channels are the ones to watch; by default those of Channels that the card has.
	Channels []dot11.Channel
	// Logger is warned of faults that do not end a link, such as a joiner with another passphrase. It may be nil.
	Logger *slog.Logger
}

// Medium is the air, as some cards hear it.
type Medium struct {
	config Config
	cards  []*radio.Card
	survey *survey

	mu       sync.Mutex
	idle     []*radio.Card
	hopper   *hopper
	watchers int
}

var _ ldn.Medium = (*Medium)(nil)

// New returns a Medium that owns some cards.
func New(config Config, cards ...*radio.Card) *Medium {
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	return &Medium{config: config, cards: cards, idle: slices.Clone(cards), survey: newSurvey(config.Keys)}
}

// Close gives the cards back to the system. End the medium's links and watches first.
func (m *Medium) Close() error {
	var errs []error
	for _, card := range m.cards {
		errs = append(errs, card.Close())
	}
	return errors.Join(errs...)
}

// Cards describes the medium's cards.
func (m *Medium) Cards() (list []radio.Info) {
	for _, card := range m.cards {
		list = append(list, card.Info())
	}
	return list
}

// Explain returns an error of this medium's, or a more exact one if a card knows of one. See radio.Card.Explain.
func (m *Medium) Explain(err error) error {
	for _, card := range m.cards {
		err = card.Explain(err)
	}
	return err
}

// take reserves a card, if possible one that may transmit on a channel.
func (m *Medium) take(channel dot11.Channel) (*radio.Card, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.balance()
	suits := func(card *radio.Card) bool { return channel == 0 || card.Info().Channels[channel] }
	if !slices.ContainsFunc(m.idle, suits) {
		m.stopHopping()
	}
	if len(m.idle) == 0 {
		return nil, fmt.Errorf("%w, and none of the %d is free", ErrNoFreeCard, len(m.cards))
	}
	i := max(0, slices.IndexFunc(m.idle, suits))
	card := m.idle[i]
	m.idle = slices.Delete(m.idle, i, i+1)
	return card, nil
}

func (m *Medium) give(card *radio.Card) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.idle = append(m.idle, card)
	m.balance()
}

// balance keeps an idle card hopping for as long as someone watches. The caller holds mu.
func (m *Medium) balance() {
	switch {
	case m.watchers == 0:
		m.stopHopping()
	case m.hopper == nil && len(m.idle) > 0:
		m.hopper, m.idle = startHopper(m.idle[0], m.config.Channels, m.survey), m.idle[1:]
	}
}

func (m *Medium) stopHopping() {
	if m.hopper != nil {
		m.idle, m.hopper = append(m.idle, m.hopper.stop()), nil
	}
}

// bss returns the 802.11 network that carries an LDN one. There is no handshake: everyone derives the same key.
func (m *Medium) bss(n *ldn.Network) (radio.BSS, error) {
	bss := radio.BSS{
		BSSID: n.Air.BSSID, SSID: n.ID.Session.String(), Channel: n.Air.Channel,
		Control: frame.EtherType, Action: []byte(frame.AdvertisementPrefix),
	}
	if n.Security == ldn.SecureNothing {
		return bss, nil
	}
	deriver, err := m.config.Keys.For(n.Protocol)
	switch {
	case err != nil || n.Security == ldn.SecureAdvertisements:
		return bss, err
	case n.Passphrase == nil:
		return bss, ldn.ErrNoPassphrase
	}
	bss.Key = new(dot11.Key(deriver.Data(n.ServerRandom, n.Passphrase)))
	return bss, nil
}
