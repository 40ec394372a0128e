package nl80211

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/jsimonetti/rtnetlink/v2"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"airbridge/radio/dot11"
)

// namePrefix begins the names of our interfaces. The kernel adds a free number.
const namePrefix = "abradio"

// monitorMTU is the size of the largest 802.11 payload. At the default, a full IP packet does not fit behind its headers.
const monitorMTU = 2304

// addInterface creates an interface that is deleted by u, or with the process.
func (d *device) addInterface(u *undo, kind uint32, address dot11.MAC, more attributes) (*net.Interface, error) {
	replies, err := d.commands.ask(request{"add an interface to " + d.card.name(), unix.NL80211_CMD_NEW_INTERFACE, 0, func(e *netlink.AttributeEncoder) {
		e.Uint32(unix.NL80211_ATTR_WIPHY, d.card.phy)
		e.String(unix.NL80211_ATTR_IFNAME, namePrefix+"%d")
		e.Uint32(unix.NL80211_ATTR_IFTYPE, kind)
		e.Flag(unix.NL80211_ATTR_SOCKET_OWNER, true)
		if !address.IsZero() {
			e.Bytes(unix.NL80211_ATTR_MAC, address[:])
		}
		more(e)
	}}, 0)
	if err != nil {
		return nil, err
	}
	f := parseFields(replies[0].Data)
	index, name := f.uint32(unix.NL80211_ATTR_IFINDEX), f.text(unix.NL80211_ATTR_IFNAME)
	u.add(func() error {
		return d.commands.do(request{"delete " + name, unix.NL80211_CMD_DEL_INTERFACE, index, none})
	})
	return &net.Interface{Index: int(index), Name: name}, nil
}

// addMonitor creates a monitor and sets it up. Given an address, the monitor is active and acknowledges frames for it.
func (d *device) addMonitor(u *undo, address dot11.MAC) (*net.Interface, error) {
	i, err := d.addInterface(u, unix.NL80211_IFTYPE_MONITOR, address, func(e *netlink.AttributeEncoder) {
		nest(e, unix.NL80211_ATTR_MNTR_FLAGS, func(e *netlink.AttributeEncoder) {
			e.Flag(unix.NL80211_MNTR_FLAG_OTHER_BSS, true)
			e.Flag(unix.NL80211_MNTR_FLAG_ACTIVE, !address.IsZero())
		})
	})
	if err != nil {
		return nil, err
	}
	return i, d.setLink("set the monitor up", uint32(i.Index), unix.IFF_UP, unix.IFF_UP, &rtnetlink.LinkAttributes{MTU: monitorMTU})
}

// addAnchor creates a station or an access point, cut off from the machine's IP stack, and sets it up.
// Otherwise the machine would answer the network's members itself, and a TUN's packets would arrive twice.
func (d *device) addAnchor(u *undo, kind uint32, address dot11.MAC) (*net.Interface, error) {
	var wall firewall
	u.add(wall.close) // It outlasts the interface.
	i, err := d.addInterface(u, kind, address, none)
	if err != nil {
		return nil, err
	}
	// It carries nothing until it is connected or started.
	const flags = unix.IFF_UP | unix.IFF_NOARP
	if err := d.setLink("set the anchor up", uint32(i.Index), flags, flags, nil); err != nil {
		return nil, err
	}
	// On an interface with no address, the reverse-path filter passes no packet that has a source.
	if err := d.switchOn(i, "ipv4", "rp_filter"); err != nil {
		return nil, err
	}
	if err := d.switchOn(i, "ipv6", "disable_ipv6"); err != nil && !errors.Is(err, os.ErrNotExist) { // A kernel may lack IPv6.
		return nil, err
	}
	// That leaves broadcasts from 0.0.0.0, which reach every service that is bound to all addresses.
	if err := wall.dropAll(uint32(i.Index), i.Name); err != nil {
		d.warn(fmt.Errorf("without nftables, the network's members can send datagrams to this machine's services: %w", err))
	}
	return i, nil
}

// switchOn sets one of an interface's sysctls. They go by name, which udev may change once, on a USB card; i then follows.
func (d *device) switchOn(i *net.Interface, family, setting string) error {
	write := func() error {
		return explain("set "+setting, os.WriteFile(filepath.Join("/proc/sys/net", family, "conf", i.Name, setting), []byte("1"), 0))
	}
	if err := write(); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	link, err := d.link(uint32(i.Index))
	if err != nil {
		return err
	}
	i.Name = link.Attributes.Name
	return write()
}

// writeChannel names a 20 MHz channel. Its width is the HT one, because consoles advertise in HT frames.
func writeChannel(e *netlink.AttributeEncoder, channel dot11.Channel) {
	e.Uint32(unix.NL80211_ATTR_WIPHY_FREQ, uint32(channel.MHz()))
	e.Uint32(unix.NL80211_ATTR_CHANNEL_WIDTH, unix.NL80211_CHAN_WIDTH_20)
	e.Uint32(unix.NL80211_ATTR_CENTER_FREQ1, uint32(channel.MHz()))
}
