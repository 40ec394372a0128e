// Package nl80211 drives a Linux Wi-Fi card for package radio, through nl80211, monitor interfaces and injection.
// It needs CAP_NET_ADMIN and CAP_NET_RAW. The interfaces that it makes die with the process, however that ends.
package nl80211

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"airbridge/radio"
	"airbridge/radio/dot11"
)

// Options say which card to open.
type Options struct {
	// Card is an interface name, a phy name or a MAC address. By default it is the best card that is not in use.
	// A card that is named is taken even if it is the machine's uplink.
	Card string
	// UnsafeDriver opens a named card although its driver is known to hang the machine.
	UnsafeDriver bool
	// SpareOnly refuses the named card too, if it is the uplink.
	SpareOnly bool
	// Warn, if set, is told what may get in the way later, such as a daemon that would not release the card.
	Warn func(error)
}

func (o Options) warn(err error) {
	if err != nil && o.Warn != nil {
		o.Warn(err)
	}
}

// ErrNotLinux is returned on every other system. It is also a radio.ErrNoCard.
var ErrNotLinux = fmt.Errorf("%w: monitor mode and injection need Linux", radio.ErrNoCard)

// Open takes a card from the system until the device is closed. Meanwhile the network daemons let go of the card's own
// interfaces, and those are down. It also gives back any card that a killed process left.
func Open(options Options) (radio.Device, error) { return open(options) }

// card is what the system says about a card.
type card struct {
	phy        uint32
	phyName    string
	driver     string
	address    dot11.MAC
	interfaces []netInterface
	channels   map[dot11.Channel]bool

	monitor, station, ap, ht bool
	// softMAC says that a monitor can run beside other interfaces, as on every driver built on mac80211.
	softMAC            bool
	activeMonitor      bool
	multicastRegisters bool
}

// netInterface is one of a card's own interfaces.
type netInterface struct {
	index        uint32
	name         string
	address      dot11.MAC
	monitor, up  bool
	connected    bool
	defaultRoute bool
	// alias is its own, without the loan, which is nil unless an airbridge has taken it.
	alias string
	loan  *loan
}

func (c *card) isLent() bool {
	return slices.ContainsFunc(c.interfaces, func(i netInterface) bool { return i.loan != nil })
}

func (c *card) name() string {
	if len(c.interfaces) > 0 {
		return c.interfaces[0].name
	}
	return c.phyName
}

func (c *card) isCalled(name string) bool {
	address, err := dot11.ParseMAC(name)
	return name == c.phyName || err == nil && address == c.address ||
		slices.ContainsFunc(c.interfaces, func(i netInterface) bool { return i.name == name || err == nil && i.address == address })
}

func (c *card) info() radio.Info {
	info := radio.Info{Name: c.name(), Driver: c.driver, Address: c.address, Strategy: radio.Anchored, Channels: c.channels}
	if c.activeMonitor && (!c.station || !c.ap) && !driverNamed(c.driver).deafWhenActive {
		info.Strategy = radio.Raw
	}
	return info
}

// unfit says why a card cannot be used, if it cannot.
func (c *card) unfit(options Options) error {
	switch insisted := options.Card != "" && options.UnsafeDriver; {
	case driverNamed(c.driver).hangs && !insisted:
		return errors.New("its driver can hang the machine when an interface is added")
	case !c.monitor:
		return errors.New("it has no monitor mode")
	case !c.softMAC && !insisted:
		return errors.New("its driver is not built on mac80211, so it cannot inject frames")
	case !c.ht:
		return errors.New("it lacks 802.11n, at whose rates consoles advertise")
	}
	return nil
}

// inUse says why the machine would miss a card, if it would.
func (c *card) inUse() error {
	for _, i := range c.interfaces {
		if i.defaultRoute {
			return errors.New("it carries the machine's default route; name it to use it anyway")
		}
		if i.connected || i.loan != nil && i.loan.Uplink {
			return errors.New("it is connected to a network; name it to use it anyway")
		}
	}
	return nil
}

// rank puts the cards with the best drivers first.
func rank(cards []card) {
	slices.SortStableFunc(cards, func(a, b card) int {
		return cmp.Compare(driverNamed(b.driver).record, driverNamed(a.driver).record)
	})
}

// choose offers cards to take, the best first, until one is taken. Its error says what was wrong with each.
func choose(cards []card, options Options, take func(*card) error) error {
	rank(cards)
	var reasons, others []string
	for _, c := range cards {
		if options.Card != "" && !c.isCalled(options.Card) {
			others = append(others, c.name())
			continue
		}
		err := c.unfit(options)
		if err == nil && (options.Card == "" || options.SpareOnly) {
			err = c.inUse()
		}
		if err == nil {
			if err = take(&c); !errors.Is(err, errLocked) {
				return err
			}
		}
		reasons = append(reasons, fmt.Sprintf("%s (%s): %v", c.name(), cmp.Or(c.driver, "unknown driver"), err))
	}
	switch {
	case len(cards) == 0:
		return errNoWiFi
	case len(reasons) == 0:
		return fmt.Errorf("%w: none is called %q; there is %s", radio.ErrNoCard, options.Card, strings.Join(others, ", "))
	}
	return fmt.Errorf("%w: %s", radio.ErrNoCard, strings.Join(reasons, "; "))
}

var errNoWiFi = fmt.Errorf("%w: this machine has none", radio.ErrNoCard)

var errLocked = fmt.Errorf("%w: another airbridge has it", radio.ErrBusy)
