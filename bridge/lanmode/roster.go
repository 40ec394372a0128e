package lanmode

import (
	"errors"
	"net/netip"
	"slices"

	"airbridge/ldn"
)

// follow makes the stations those of the table. A new wireless one is given a station port.
func (c *crossing) follow() (err error) {
	c.drain()
	seating := c.table.Seating()
	c.remove(func(s *station) bool { return !slices.ContainsFunc(seating.Members, s.member.SameSeat) })
	for _, member := range seating.Members {
		isWireless := seating.Ours[member.Slot] == (c.hostSide == wireless)
		if s := c.find(func(s *station) bool { return s.member.SameSeat(member) }); s != nil {
			s.member = member
		} else if isWireless {
			err = errors.Join(err, c.addWireless(member))
		}
	}
	return err
}

func (c *crossing) addWireless(member ldn.Member) error {
	socket, address, err := c.medium.subnet.OpenStation()
	if err != nil {
		return err
	}
	s := newStation(wireless, member, address)
	s.socket, c.stations = socket, append(c.stations, s)
	c.working.Go(func() {
		_ = c.medium.subnet.Read(socket, func(payload []byte, from netip.AddrPort) { c.hearLAN(payload, from, s) }) // It ends with the station.
	})
	return nil
}

func (c *crossing) addWired(member ldn.Member, address netip.AddrPort, link ldn.Link) *station {
	s := newStation(wired, member, address)
	s.link, c.stations = link, append(c.stations, s)
	return s
}

// remove forgets some stations. On the LAN a wireless one falls silent, which is how a station goes there.
func (c *crossing) remove(gone func(*station) bool) {
	c.stations = slices.DeleteFunc(c.stations, func(s *station) bool {
		if !gone(s) {
			return false
		}
		if s.socket != nil {
			s.socket.Close()
		}
		return true
	})
}

func (c *crossing) find(match func(*station) bool) *station {
	if i := slices.IndexFunc(c.stations, match); i >= 0 {
		return c.stations[i]
	}
	return nil
}

func (c *crossing) byAddress(at side, address netip.AddrPort) *station {
	return c.find(func(s *station) bool { return s.address(at) == address })
}

// at returns the stations whose home is a side.
func (c *crossing) at(home side) []*station {
	return slices.DeleteFunc(slices.Clone(c.stations), func(s *station) bool { return s.home != home })
}
