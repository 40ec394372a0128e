package nl80211

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jsimonetti/rtnetlink/v2"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"airbridge/radio/dot11"
)

// probe lists the cards. It needs no privilege.
func probe(c *client, routing *rtnetlink.Conn) ([]card, error) {
	parts, err := c.ask(request{"list the cards", unix.NL80211_CMD_GET_WIPHY, 0, func(e *netlink.AttributeEncoder) {
		e.Flag(unix.NL80211_ATTR_SPLIT_WIPHY_DUMP, true)
	}}, netlink.Dump)
	if err != nil {
		return nil, err
	}
	interfaces, err := listInterfaces(c, routing)
	if err != nil {
		return nil, err
	}
	var cards []card
	for _, part := range parts {
		f := parseFields(part.Data)
		phy := f.uint32(unix.NL80211_ATTR_WIPHY)
		i := slices.IndexFunc(cards, func(c card) bool { return c.phy == phy })
		if i < 0 {
			name := f.text(unix.NL80211_ATTR_WIPHY_NAME)
			i, cards = len(cards), append(cards, card{
				phy: phy, phyName: name, driver: driverOf(name), interfaces: interfaces[phy], channels: map[dot11.Channel]bool{},
			})
		}
		cards[i].merge(f)
	}
	return cards, nil
}

func driverOf(phyName string) string {
	link, err := os.Readlink(sysfs(phyName, "device/driver"))
	if err != nil {
		return ""
	}
	return filepath.Base(link)
}

// merge adds what one message of a split dump says.
func (c *card) merge(f fields) {
	if address := f[unix.NL80211_ATTR_MAC]; len(address) == len(c.address) {
		c.address = dot11.MAC(address)
	}
	types := f.nested(unix.NL80211_ATTR_SUPPORTED_IFTYPES)
	c.monitor = c.monitor || types.has(unix.NL80211_IFTYPE_MONITOR)
	c.station = c.station || types.has(unix.NL80211_IFTYPE_STATION)
	c.ap = c.ap || types.has(unix.NL80211_IFTYPE_AP)
	c.softMAC = c.softMAC || f.nested(unix.NL80211_ATTR_SOFTWARE_IFTYPES).has(unix.NL80211_IFTYPE_MONITOR)
	c.activeMonitor = c.activeMonitor || f.uint32(unix.NL80211_ATTR_FEATURE_FLAGS)&unix.NL80211_FEATURE_ACTIVE_MONITOR != 0
	const feature = unix.NL80211_EXT_FEATURE_MULTICAST_REGISTRATIONS
	if bits := f[unix.NL80211_ATTR_EXT_FEATURES]; len(bits) > feature/8 {
		c.multicastRegisters = bits[feature/8]>>(feature%8)&1 != 0
	}
	bands := f.nested(unix.NL80211_ATTR_WIPHY_BANDS)
	for _, band := range []uint16{unix.NL80211_BAND_2GHZ, unix.NL80211_BAND_5GHZ} {
		c.ht = c.ht || bands.nested(band).has(unix.NL80211_BAND_ATTR_HT_CAPA)
		for _, entry := range bands.nested(band).nested(unix.NL80211_BAND_ATTR_FREQS) {
			freq := parseFields(entry)
			channel := dot11.ChannelAt(int(freq.uint32(unix.NL80211_FREQUENCY_ATTR_FREQ)))
			if channel != 0 && !freq.has(unix.NL80211_FREQUENCY_ATTR_DISABLED) {
				c.channels[channel] = !freq.has(unix.NL80211_FREQUENCY_ATTR_NO_IR) && !freq.has(unix.NL80211_FREQUENCY_ATTR_RADAR)
			}
		}
	}
}

// listWireless returns what nl80211 says of each Wi-Fi interface, including those that are no network interface.
func (c *client) listWireless() (list []fields, err error) {
	replies, err := c.ask(request{"list the Wi-Fi interfaces", unix.NL80211_CMD_GET_INTERFACE, 0, none}, netlink.Dump)
	for _, m := range replies {
		list = append(list, parseFields(m.Data))
	}
	return list, err
}

// listInterfaces returns the Wi-Fi interfaces by the number of their card, the oldest first.
func listInterfaces(c *client, routing *rtnetlink.Conn) (map[uint32][]netInterface, error) {
	wireless, err := c.listWireless()
	if err != nil {
		return nil, err
	}
	links, err := routing.Link.List()
	if err != nil {
		return nil, explain("list the network interfaces", err)
	}
	routes, err := routing.Route.List()
	if err != nil {
		return nil, explain("list the routes", err)
	}
	byIndex := map[uint32]fields{}
	for _, f := range wireless {
		byIndex[f.uint32(unix.NL80211_ATTR_IFINDEX)] = f
	}
	slices.SortFunc(links, func(a, b rtnetlink.LinkMessage) int { return int(a.Index) - int(b.Index) })
	interfaces := map[uint32][]netInterface{}
	for _, link := range links {
		f := byIndex[link.Index]
		// Another airbridge's interfaces are no sign of an uplink: it holds the lock, or they are about to go.
		if f == nil || strings.HasPrefix(f.text(unix.NL80211_ATTR_IFNAME), namePrefix) {
			continue
		}
		i := netInterface{
			index:   link.Index,
			name:    f.text(unix.NL80211_ATTR_IFNAME),
			monitor: f.uint32(unix.NL80211_ATTR_IFTYPE) == unix.NL80211_IFTYPE_MONITOR,
			up:      link.Flags&unix.IFF_UP != 0,
			defaultRoute: slices.ContainsFunc(routes, func(r rtnetlink.RouteMessage) bool {
				return r.DstLength == 0 && r.Attributes.OutIface == link.Index
			}),
		}
		i.connected = !i.monitor && link.Flags&unix.IFF_LOWER_UP != 0
		if alias := link.Attributes.Alias; alias != nil {
			i.alias, i.loan = parseAlias(*alias)
		}
		copy(i.address[:], f[unix.NL80211_ATTR_MAC])
		phy := f.uint32(unix.NL80211_ATTR_WIPHY)
		interfaces[phy] = append(interfaces[phy], i)
	}
	return interfaces, nil
}
