package nl80211

// Taking a card: lock it → note what its interfaces are doing → ask the daemons to let go → set the interfaces down.
// Giving it back runs the other way, from the notes, whether or not the process that took it still lives.

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/jsimonetti/rtnetlink/v2"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"airbridge/radio"
	"airbridge/radio/daemons"
)

// owner names a card in locks and files. The kernel never gives its number to another.
func (c *card) owner() string { return fmt.Sprint("phy", c.phy) }

// lockName is that of an abstract socket, which one process at a time can hold, and which is freed when that dies.
func (c *card) lockName() string { return "@airbridge/" + c.owner() }

func (c *card) lock() (io.Closer, error) {
	lock, err := net.ListenPacket("unixgram", c.lockName())
	if errors.Is(err, unix.EADDRINUSE) {
		return nil, errLocked
	}
	return lock, explain("lock the card", err)
}

func (c *card) isLocked() bool {
	conn, err := net.Dial("unixgram", c.lockName())
	return err == nil && conn.Close() == nil
}

// take makes a card ours. While an interface of its own other than a monitor is up, it cannot be tuned.
// A daemon that cannot be asked is only a warning, as most give up on an interface that is down.
func (d *device) take(c *card) error {
	lock, err := c.lock()
	if err != nil {
		return err
	}
	d.undo.add(lock.Close)
	if err := d.refresh(c); err != nil {
		return err
	}
	d.card = *c
	d.undo.add(func() error { return d.giveBack(&d.card) })
	bus := daemons.Connect()
	defer bus.Close()
	for n := range d.card.interfaces {
		if i := &d.card.interfaces[n]; !i.monitor {
			if err := d.borrow(bus, i); err != nil {
				return err
			}
		}
	}
	d.warn(bus.Shield(c.owner()))
	return d.stopWiFiDirect()
}

// stopWiFiDirect stops the card's Wi-Fi Direct device, which has no network interface, and which a wpa_supplicant that
// was not asked to let go leaves running. Beside one, the kernel says that it has tuned a monitor and has not.
func (d *device) stopWiFiDirect() error {
	replies, err := d.commands.listWireless()
	if err != nil {
		return err
	}
	for _, f := range replies {
		if f.uint32(unix.NL80211_ATTR_WIPHY) != d.card.phy || f.uint32(unix.NL80211_ATTR_IFTYPE) != unix.NL80211_IFTYPE_P2P_DEVICE {
			continue
		}
		it := func(e *netlink.AttributeEncoder) { e.Bytes(unix.NL80211_ATTR_WDEV, f[unix.NL80211_ATTR_WDEV]) }
		if err := d.commands.do(request{"stop Wi-Fi Direct", unix.NL80211_CMD_STOP_P2P_DEVICE, 0, it}); errors.Is(err, radio.ErrDown) {
			continue // It was not running.
		} else if err != nil {
			return err
		}
		d.undo.add(func() error {
			return unlessBlocked(d.commands.do(request{"start Wi-Fi Direct again", unix.NL80211_CMD_START_P2P_DEVICE, 0, it}))
		})
	}
	return nil
}

// unlessBlocked is for starting something again, which a radio that has been switched off since would have stopped anyway.
func unlessBlocked(err error) error {
	if errors.Is(err, radio.ErrBlocked) {
		return nil
	}
	return err
}

// refresh reads a card's interfaces again once it is locked. Until then another process may have been giving it back.
func (s *system) refresh(c *card) error {
	interfaces, err := listInterfaces(s.commands, s.routing)
	c.interfaces = interfaces[c.phy]
	return err
}

func (d *device) borrow(bus *daemons.Bus, i *netInterface) error {
	holds, unasked := bus.Holds(i.name)
	l := cmp.Or(i.loan, &loan{Up: i.up, Uplink: i.connected || i.defaultRoute})
	for _, h := range holds {
		if !slices.Contains(l.Holds, h) {
			l.Holds = append(l.Holds, h)
		}
	}
	alias, fits := l.alias(i.alias)
	if !fits {
		alias = i.alias
		d.warn(fmt.Errorf("%s has too long an alias or configuration path to be restored if airbridge is killed", i.name))
	}
	if err := d.setLink("mark "+i.name+" as lent", i.index, 0, 0, &rtnetlink.LinkAttributes{Alias: &alias}); err != nil {
		return err
	}
	i.loan = l
	d.warn(unasked)
	for _, h := range holds {
		err := bus.Release(i.name, h)
		if d.warn(err); errors.Is(err, daemons.ErrDenied) {
			l.Holds = slices.DeleteFunc(l.Holds, func(other daemons.Hold) bool { return other == h })
		}
	}
	return d.setLink("set "+i.name+" down", i.index, 0, unix.IFF_UP, nil)
}

// giveBack undoes the loans of a card, whose lock the caller holds. One that cannot be undone is left for the next try.
func (s *system) giveBack(c *card) (err error) {
	bus := daemons.Connect()
	defer bus.Close()
	for n := range c.interfaces {
		// What an unplugged card took with it needs no undoing.
		if failure := s.repay(bus, &c.interfaces[n]); !errors.Is(failure, radio.ErrDown) {
			err = errors.Join(err, failure)
		}
	}
	return errors.Join(err, bus.Unshield(c.owner()))
}

func (s *system) repay(bus *daemons.Bus, i *netInterface) error {
	if i.loan == nil {
		return nil
	}
	// By now its name may be another interface's.
	link, err := s.link(i.index)
	if err != nil {
		return err
	}
	if i.loan.Up {
		if err := unlessBlocked(s.setLink("set "+i.name+" up again", i.index, unix.IFF_UP, unix.IFF_UP, nil)); err != nil {
			return err
		}
	}
	for _, h := range slices.Backward(i.loan.Holds) {
		if err := bus.Renew(link.Attributes.Name, h); err != nil {
			return err
		}
	}
	return s.setLink("mark "+i.name+" as given back", i.index, 0, 0, &rtnetlink.LinkAttributes{Alias: &i.alias})
}

// restore gives back the cards that a killed process left, and returns their names.
func (s *system) restore(cards []card) (restored []string, err error) {
	for n := range cards {
		c := &cards[n]
		if !c.isLent() {
			continue
		}
		lock, failure := c.lock()
		if errors.Is(failure, errLocked) {
			continue
		} else if failure == nil {
			failure = errors.Join(s.refresh(c), s.giveBack(c), lock.Close())
		}
		if err = errors.Join(err, failure); failure == nil {
			restored = append(restored, c.name())
		}
	}
	return restored, err
}
