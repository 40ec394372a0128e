package nl80211

import (
	"cmp"
	"errors"

	"golang.org/x/sys/unix"

	"airbridge/radio/daemons"
)

func survey() (m Machine, err error) {
	var name unix.Utsname
	var sets [2]unix.CapUserData
	if err := errors.Join(unix.Uname(&name), unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])); err != nil {
		return m, explain("read this process's capabilities", err)
	}
	const needed = 1<<unix.CAP_NET_ADMIN | 1<<unix.CAP_NET_RAW
	m = Machine{Kernel: unix.ByteSliceToString(name.Release[:]), Privileged: sets[0].Effective&needed == needed, Daemons: daemons.Running()}
	err = withCards(func(s *system, cards []card) error {
		bus := daemons.Connect()
		defer bus.Close()
		rank(cards)
		for _, c := range cards {
			m.Cards = append(m.Cards, c.examine(bus))
		}
		replies, err := s.commands.ask(request{"read the regulatory domain", unix.NL80211_CMD_GET_REG, 0, none}, 0)
		if err == nil {
			m.Country = parseFields(replies[0].Data).text(unix.NL80211_ATTR_REG_ALPHA2)
		}
		return err
	})
	return m, err
}

func restore() (restored []string, err error) {
	err = withCards(func(s *system, cards []card) (err error) {
		restored, err = s.restore(cards)
		return err
	})
	return restored, err
}

// withCards runs work on the machine's cards, unless it has none.
func withCards(work func(*system, []card) error) error {
	var s system
	var u undo
	cards, err := s.connect(&u)
	switch {
	case errors.Is(err, errNoWiFi):
		err = nil
	case err == nil && len(cards) > 0:
		err = work(&s, cards)
	}
	return cmp.Or(err, u.run())
}

// examine adds to a card's description who has it now.
func (c *card) examine(bus *daemons.Bus) Card {
	out := c.describe()
	out.RFKill, out.Locked = readRFKill(c.phyName), c.isLocked()
	out.Abandoned = c.isLent() && !out.Locked
	for _, i := range c.interfaces {
		holds, err := bus.Holds(i.name)
		out.Unasked = cmp.Or(out.Unasked, err)
		for _, h := range holds {
			out.HeldBy = append(out.HeldBy, h.Daemon)
		}
	}
	return out
}
