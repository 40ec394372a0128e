package nl80211

import (
	"fmt"

	"github.com/jsimonetti/rtnetlink/v2"

	"airbridge/radio"
)

// system is the kernel, as two sockets reach it.
type system struct {
	// commands also owns our interfaces: the kernel deletes them when it closes.
	commands *client
	routing  *rtnetlink.Conn
}

// connect opens sockets that u closes, and lists the cards.
func (s *system) connect(u *undo) (_ []card, err error) {
	if s.commands, err = dial(); err != nil {
		return nil, err
	}
	u.add(s.commands.Close)
	if s.routing, err = rtnetlink.Dial(nil); err != nil {
		return nil, explain("open a routing socket", err)
	}
	u.add(s.routing.Close)
	return probe(s.commands, s.routing)
}

func (s *system) setLink(what string, index, flags, change uint32, more *rtnetlink.LinkAttributes) error {
	return explain(what, s.routing.Link.Set(&rtnetlink.LinkMessage{Index: index, Flags: flags, Change: change, Attributes: more}))
}

// link reads an interface. The library drops the kernel's error, which is that it has gone.
func (s *system) link(index uint32) (rtnetlink.LinkMessage, error) {
	link, err := s.routing.Link.Get(index)
	if err != nil {
		return link, fmt.Errorf("could not find an interface: %w", radio.ErrDown)
	}
	return link, nil
}
