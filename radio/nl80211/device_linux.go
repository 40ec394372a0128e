package nl80211

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/jsimonetti/rtnetlink/v2"
	"golang.org/x/sys/unix"

	"airbridge/radio"
)

// undo is a list of steps that reverse what was set up, run from the last to the first.
type undo []func() error

func (u *undo) add(step func() error) { *u = append(*u, step) }

func (u *undo) run() error {
	var errs []error
	for _, step := range slices.Backward(*u) {
		// What an unplugged card took with it needs no undoing.
		if err := step(); !errors.Is(err, radio.ErrDown) {
			errs = append(errs, err)
		}
	}
	*u = nil
	return errors.Join(errs...)
}

// runIf runs the steps if set-up has failed, whose error is the one to tell.
func (u *undo) runIf(err *error) {
	if *err != nil {
		_ = u.run()
	}
}

type device struct {
	card card
	// commands also owns our interfaces: the kernel deletes them when it closes.
	commands *client
	routing  *rtnetlink.Conn
	// passive outlives a use, so that a raw join after a scan does not wait for a new one.
	passive *monitor
	undo    undo
}

func open(options Options) (_ radio.Device, err error) {
	d := &device{}
	defer d.undo.runIf(&err)
	if d.commands, err = dial(); err != nil {
		return nil, err
	}
	d.undo.add(d.commands.Close)
	if d.routing, err = rtnetlink.Dial(nil); err != nil {
		return nil, explain("open a routing socket", err)
	}
	d.undo.add(d.routing.Close)
	cards, err := probe(d.commands, d.routing)
	if err != nil {
		return nil, err
	}
	if err := choose(cards, options, d.take); err != nil {
		return nil, err
	}
	d.undo.add(d.dropPassive)
	return d, nil
}

// take locks a card and sets its interfaces down: while one that is not a monitor is up, the card cannot be tuned.
func (d *device) take(c *card) error {
	// An abstract socket's name is held by one process at a time, and is freed when that dies.
	lock, err := net.ListenPacket("unixgram", fmt.Sprint("@airbridge/phy", c.phy))
	if errors.Is(err, unix.EADDRINUSE) {
		return fmt.Errorf("%w: another airbridge has it", radio.ErrBusy)
	} else if err != nil {
		return explain("lock the card", err)
	}
	d.card = *c
	d.undo.add(lock.Close)
	for _, i := range c.interfaces {
		if !i.up || i.monitor {
			continue
		}
		if err := d.setLink("set "+i.name+" down", i.index, 0, unix.IFF_UP, nil); err != nil {
			return err
		}
		d.undo.add(func() error { return d.setLink("set "+i.name+" up again", i.index, unix.IFF_UP, unix.IFF_UP, nil) })
	}
	return nil
}

func (d *device) setLink(what string, index, flags, change uint32, more *rtnetlink.LinkAttributes) error {
	return explain(what, d.routing.Link.Set(&rtnetlink.LinkMessage{Index: index, Flags: flags, Change: change, Attributes: more}))
}

func (d *device) Info() radio.Info { return d.card.info() }

func (d *device) Close() error { return d.undo.run() }

func (d *device) lacks(what string) error {
	return fmt.Errorf("%w: %s (%s) has no %s", radio.ErrUnsupported, d.card.name(), d.card.driver, what)
}
