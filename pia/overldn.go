package pia

import (
	"context"
	"fmt"
	"iter"
	"net/netip"
	"slices"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/packet"
)

type ldnTransport struct {
	link   ldn.Link
	socket ldn.Socket
	family packet.Format
	keys   *packet.Session
}

// OverLDN returns a transport that reads all of a link's packets. To host, the link must be an ldn.Hosted
// whose network has been through Advertise. A link serves for one session.
func OverLDN(link ldn.Link, title titles.Title) (Transport, error) {
	if err := Check(title); err != nil {
		return nil, err
	}
	keys, err := LDNKeys(title, new(link.Network()))
	t := &ldnTransport{link: link, family: Dialect(title.Pia).Family, keys: keys}
	if err == nil {
		t.socket, err = ldn.NewSockets(link).Listen(LDNPort)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// LDNKeys returns the key and the IV rule of a network's session. The title must have passed Check.
func LDNKeys(title titles.Title, n *ldn.Network) (*packet.Session, error) {
	family, key := Dialect(title.Pia).Family, packet.Key(title.GameKey)
	if title.GameKeySeeded {
		key = key.Seeded(n.Host().AppVersion)
	}
	if _, _, err := SplitAppData(family, n.AppData); err != nil {
		return nil, err
	}
	return packet.DeriveLDNSession(family, key, n.ID.Session, n.AppData)
}

func (t *ldnTransport) Sockets() []ldn.Socket { return []ldn.Socket{t.socket} }
func (t *ldnTransport) Network() Network      { return t.convert(t.link.Network()) }
func (t *ldnTransport) Close() error          { return t.socket.Close() }

func (t *ldnTransport) Changes(ctx context.Context) iter.Seq[Network] {
	return func(yield func(Network) bool) {
		for n := range t.link.Changes(ctx) {
			if !yield(t.convert(n)) {
				return
			}
		}
	}
}

func (t *ldnTransport) convert(n ldn.Network) Network {
	self := t.link.Self()
	header, game, _ := SplitAppData(t.family, n.AppData) // The keys outlast a header that a host has spoilt.
	out := Network{
		Self: netip.AddrPortFrom(self.Addr, LDNPort), Host: netip.AddrPortFrom(n.Host().Addr, LDNPort), Broadcast: self.Broadcast(),
		Keys: t.keys, ID: t.keys.NetworkID(), Limit: n.Limit, GameData: game,
		Header: header, Scene: n.ID.Scene, AppVersion: n.Host().AppVersion, Closed: n.Policy == ldn.Closed,
	}
	for _, m := range n.Members {
		out.Members = append(out.Members, packet.Sender{MAC: m.MAC, Addr: m.Addr})
	}
	return out
}

func (t *ldnTransport) update(edit func(*ldn.Network)) error {
	hosted, ok := t.link.(ldn.Hosted)
	if !ok {
		return fmt.Errorf("%w: we do not host the network", ErrInvalid)
	}
	return hosted.Update(edit)
}

func (t *ldnTransport) Advertise(stations []Station, gameData []byte) error {
	return t.update(func(n *ldn.Network) {
		header, _, _ := SplitAppData(t.family, n.AppData)
		n.AppData = slices.Concat(withPlayers(header, len(stations)), gameData)
	})
}

func (t *ldnTransport) Remove(member netip.Addr) error {
	return t.update(func(n *ldn.Network) {
		if m, ok := n.ByAddr(member); ok {
			n.Unseat(m.MAC)
		}
	})
}
