package console

// A game is a script that waits for one message after another, while step keeps up its duties and its peer's.
// It plays with one other station, as all that is known of consoles is of two.

import (
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/message"
	"airbridge/pia/packet"
)

// Greeting is the first reliable message of a game. After it, it sends back whatever it is sent, in the same way.
const Greeting = "hello from a console"

// GameConfig describes a game on a console.
type GameConfig struct {
	// Title gives the key of its rules, and the game key.
	Title titles.Title
	// Slowness multiplies every deadline. Zero means 1.
	Slowness int
	// Searching has a host of Pia 6 hand over to its first member, as a console in search of a partner does.
	Searching bool
	// Gateway has Sword play with another stand-in that is in the other mode. It takes a constant id that does not come
	// from its peer's address, and exchanges payloads in place of sending them back. In LAN mode it leaves as Shield does.
	Gateway bool
	// Satisfied, if set, is called when the peer has done each of its duties once.
	Satisfied func()
}

type game struct {
	rules
	GameConfig
	dialect message.Dialect
	wire
	started time.Time
	hosting bool
	// networkID is Pia's, and appVersion the advertised one.
	networkID  uint32
	appVersion uint16
	// present reports whether the peer is still in the network.
	present func() bool

	own, peer           message.ID
	ownIndex, peerIndex uint8
	seated              bool

	inbox     []arrival
	duties    map[error]*duty
	chores    []*chore
	satisfied bool
	roundTrip time.Duration
	idleSeen  map[lane]bool
	windows   map[lane]*window
	transfers
	// awaited is what the peer has yet to send across a gateway.
	awaited map[lane][]byte
	// broken is the first rule that was.
	broken error
}

func newGame(config GameConfig, hosting bool) (*game, error) {
	r, ok := titleRules[config.Title.Key]
	if !ok {
		return nil, fmt.Errorf("no rules are known of %q", config.Title.Key)
	}
	g := &game{
		rules: r, GameConfig: config, dialect: message.Dialect{Family: r.family, Routed: r.routed}, started: time.Now(), hosting: hosting,
		present: func() bool { return true }, duties: map[error]*duty{}, idleSeen: map[lane]bool{}, windows: map[lane]*window{}, peerIndex: 1,
	}
	if g.own.Variable = 2 + rand.Uint32N(0xfffe); !hosting {
		g.ownIndex, g.peerIndex = 1, 0
	}
	if !r.family.IsPia6() {
		g.own.Variable |= rand.Uint32() << 16
	}
	return g, nil
}

// AppData returns what a console advertises for a title, with a password field as if its players had set a link code.
func AppData(title titles.Title) []byte {
	r := titleRules[title.Key]
	if r.family.IsPia6() {
		password := packet.Key(title.GameKey).MaskPassword([16]byte{'1', '2', '3', '4', '5', '6', '7', '8'})
		return packet.AppHeader6{SystemVersion: r.system, AppVersion: title.AppVersion, Password: password, PlayerLimit: true, Players: 1, Name: space}.Append(nil)
	}
	return packet.AppHeader5{NetworkID: rand.Uint32(), SystemVersion: r.system, Size: r.headerSize, SessionParameter: rand.Uint32()}.Append(nil)
}

var space = packet.Name{Encoding: packet.UTF8, Bytes: " "}

// Play runs a game on a seat in a network, as its host or its guest, with one other station. It returns the first rule
// that the other breaks, or nil once either has left properly. When ctx ends, it leaves.
func Play(ctx context.Context, link ldn.Link, config GameConfig) error {
	g, err := newGame(config, link.Self().Slot == 0)
	if err != nil {
		return err
	}
	n, other := link.Network(), ldn.Member{}
	for n = range link.Changes(ctx) {
		if len(n.Members) > 1 {
			other = n.Members[g.peerIndex]
			break
		}
	}
	if !other.Addr.IsValid() {
		return link.Err()
	}
	key := packet.Key(config.Title.GameKey)
	if g.appVersion = n.Host().AppVersion; config.Title.GameKeySeeded {
		key = key.Seeded(g.appVersion)
	}
	if g.keys, err = packet.DeriveLDNSession(g.family, key, n.ID.Session, n.AppData); err != nil || !g.hosting && !g.wouldJoin(n.AppData) {
		return ErrAdvertisement
	}
	socket, err := ldn.NewSockets(link).Listen(ldnPort)
	if err != nil {
		return err
	}
	self := link.Self()
	defer g.listen(socket)()
	g.self, g.other = packet.Sender{MAC: self.MAC, Addr: self.Addr}, packet.Sender{MAC: other.MAC, Addr: other.Addr}
	g.ownAddress, g.peerAddress, g.broadcast = netip.AddrPortFrom(self.Addr, ldnPort), netip.AddrPortFrom(other.Addr, ldnPort), self.Broadcast()
	g.ownIDs, g.peerIDs, g.networkID = packet.LDNStationIDs(self.MAC), packet.LDNStationIDs(other.MAC), g.keys.NetworkID()
	g.own.Constant = g.ownIDs.Constant
	g.present = func() bool {
		now := link.Network()
		_, listed := now.ByMAC(other.MAC)
		return listed && link.Err() == nil
	}
	switch {
	case g.family.IsPia6() && g.hosting:
		g.hostNet(ctx, n)
	case g.family.IsPia6():
		g.joinNet(ctx)
	case g.hosting:
		g.hostLocal(ctx)
	default:
		g.joinLocal(ctx)
	}
	return g.broken
}

func (g *game) wouldJoin(appData []byte) bool {
	if g.family.IsPia6() {
		h, _, err := packet.ParseAppHeader6(appData)
		return err == nil && h.SystemVersion == g.system && h.AppVersion == g.Title.AppVersion && h.Players >= 1
	}
	const ownID = 0xfff00000 // A searching Sword joins only a network whose id is above its own.
	h, _, err := packet.ParseAppHeader5(appData)
	return err == nil && h.SystemVersion == g.system && h.Size == g.headerSize && (g.family != packet.V4 || h.NetworkID > ownID)
}

func (g *game) versions() (list []message.Version) {
	pairs, _ := hex.DecodeString(g.protocols)
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, message.Version{Protocol: pair[0], Version: pair[1]})
	}
	return list
}
