package main

import (
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"airbridge/ldn"
	"airbridge/pia/packet"
	"airbridge/radio/dot11"
)

// filter says which part of a capture to show. Each of its kinds that is given must match, by any of its values.
type filter struct {
	networks  []string
	members   []ldn.Member
	protocols []string
	numbers   []uint16
	// settled has the verdict on each network so far, which is asked for with every packet.
	settled map[networkName]bool
}

// networkName is all that a network can be named by.
type networkName struct {
	id    ldn.ID
	bssid ldn.MAC
	host  string
}

func (f *filter) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.networks, "network", nil, "show only this `NETWORK`, named as for \"join\"; may be repeated")
	flags.Func("member", "show only what is from or to this `MEMBER`: a name, IP or MAC address; may be repeated", func(text string) error {
		addr, _ := netip.ParseAddr(text)
		mac, _ := dot11.ParseMAC(text)
		f.members = append(f.members, ldn.Member{Name: text, Addr: addr, MAC: mac})
		return nil
	})
	flags.Func("protocol", "show only messages of these Pia `PROTOCOLS`, by name or number, such as reliable,0x68", func(list string) error {
		for text := range strings.SplitSeq(strings.ToLower(list), ",") {
			if number, err := strconv.ParseUint(text, 0, 16); err == nil {
				f.numbers = append(f.numbers, uint16(number))
			} else if packet.IsProtocolName(text) {
				f.protocols = append(f.protocols, text)
			} else {
				return errors.New("docs/capture.md lists the names")
			}
		}
		return nil
	})
}

func (f *filter) showsNetwork(n *ldn.Network, game *gameFlags) bool {
	if f.networks == nil || n == nil {
		return f.networks == nil
	}
	key := networkName{n.ID, n.Air.BSSID, n.Host().Name}
	shown, settled := f.settled[key]
	if !settled {
		shown = slices.ContainsFunc(f.networks, func(name string) bool {
			return chooser{game: game, name: name}.matches(game.list(ldn.Sighting{Network: *n}))
		})
		if f.settled == nil || len(f.settled) >= ldn.MaxNetworks {
			f.settled = map[networkName]bool{}
		}
		f.settled[key] = shown
	}
	return shown
}

// showsMember takes what is known of someone, and fills in the rest from the table, if there is one.
func (f *filter) showsMember(n *ldn.Network, m ldn.Member) bool {
	if f.members == nil {
		return true
	}
	if n != nil {
		if listed, ok := n.ByAddr(m.Addr); ok {
			m = listed
		} else if listed, ok := n.ByMAC(m.MAC); ok {
			m = listed
		}
	}
	return slices.ContainsFunc(f.members, func(want ldn.Member) bool {
		return m.Addr.IsValid() && m.Addr == want.Addr || m.MAC.IsStation() && m.MAC == want.MAC || m.Name != "" && strings.EqualFold(m.Name, want.Name)
	})
}

func (f *filter) selectsProtocols() bool { return f.protocols != nil || f.numbers != nil }

// messages returns those of a packet that are shown. The packet may be nil.
func (f *filter) messages(p *packet.Packet) []packet.Message {
	switch {
	case p == nil:
		return nil
	case !f.selectsProtocols():
		return p.Messages
	}
	return slices.DeleteFunc(slices.Clone(p.Messages), func(m packet.Message) bool {
		return !slices.Contains(f.numbers, m.Protocol) && !slices.Contains(f.protocols, p.Format.ProtocolName(m.Protocol))
	})
}
