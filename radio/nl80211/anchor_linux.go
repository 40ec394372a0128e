package nl80211

import (
	"encoding/binary"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"airbridge/radio"
	"airbridge/radio/dot11"
)

const (
	suiteCCMP = 0x000fac04
	suitePSK  = 0x000fac02
)

// anchor is what a kernel station and a kernel access point have in common.
type anchor struct {
	injector
	device  *device
	bss     radio.BSS
	address dot11.MAC
	sink    radio.Sink

	index  uint32
	events *events
	netdev *socket
	frame  []byte // Send's, whose callers take turns
}

// start creates the anchor's interface. Its monitor comes later, in the order that is known to work on real cards.
func (a *anchor) start(kind uint32, handle func(command uint8, f fields)) error {
	a.undo.add(a.device.dropPassive)
	if err := a.device.restPassive(); err != nil {
		return err
	}
	i, err := a.device.addAnchor(&a.undo, kind, a.address)
	if err != nil {
		return err
	}
	a.index = uint32(i.Index)
	a.device.anchor.Store(a.index)
	a.undo.add(func() error {
		a.device.anchor.Store(0)
		return nil
	})
	if a.netdev, err = openSocket(&a.undo, i, unix.ETH_P_ALL, nil); err != nil {
		return err
	}
	a.netdev.read(a.deliver, a.sink.Failed)
	a.events, err = openEvents(&a.undo, a.index, handle, a.sink.Failed)
	return err
}

// startMonitor brings the monitor up, which follows the anchor's channel. It is the first to go.
func (a *anchor) startMonitor(tuning radio.Tuning) error {
	a.undo.add(a.device.dropPassive)
	m, err := a.device.wakePassive(tuning)
	if err == nil {
		a.out = m.socket
	}
	return err
}

// deliver leaves out 802.3 frames, which have a length for a type. The kernel makes one up when a station is authorized.
func (a *anchor) deliver(frame []byte) {
	if len(frame) >= dot11.EthernetHeaderSize && binary.BigEndian.Uint16(frame[12:]) >= unix.ETH_P_802_3_MIN {
		a.sink.Delivered(dot11.Ethernet{
			Destination: dot11.MAC(frame), Source: dot11.MAC(frame[6:]),
			Type: dot11.EtherType(binary.BigEndian.Uint16(frame[12:])), Payload: frame[dot11.EthernetHeaderSize:],
		})
	}
}

// handle passes on the events that carry frames.
func (a *anchor) handle(command uint8, f fields) {
	switch source := f[unix.NL80211_ATTR_MAC]; {
	case command == unix.NL80211_CMD_FRAME:
		a.sink.Managed(f[unix.NL80211_ATTR_FRAME])
	case command != unix.NL80211_CMD_CONTROL_PORT_FRAME || len(source) != len(dot11.MAC{}):
	case a.bss.Key != nil && f.has(unix.NL80211_ATTR_CONTROL_PORT_NO_ENCRYPT):
		// The kernel lets an unencrypted control frame through, which anyone could have sent.
	default:
		a.sink.Delivered(dot11.Ethernet{
			Destination: a.address, Source: dot11.MAC(source),
			Type: dot11.EtherType(f.uint16(unix.NL80211_ATTR_CONTROL_PORT_ETHERTYPE)), Payload: f[unix.NL80211_ATTR_FRAME],
		})
	}
}

// register asks for the management frames of a kind whose body begins with match.
func (a *anchor) register(kind dot11.Kind, match []byte, multicast bool) error {
	return a.events.do(request{"register for management frames", unix.NL80211_CMD_REGISTER_FRAME, a.index, func(e *netlink.AttributeEncoder) {
		e.Uint16(unix.NL80211_ATTR_FRAME_TYPE, uint16(kind))
		e.Bytes(unix.NL80211_ATTR_FRAME_MATCH, match)
		e.Flag(unix.NL80211_ATTR_RECEIVE_MULTICAST, multicast)
	}})
}

// writeNetwork writes what connecting and starting an access point both say.
func (a *anchor) writeNetwork(e *netlink.AttributeEncoder) {
	e.Bytes(unix.NL80211_ATTR_SSID, []byte(a.bss.SSID))
	e.Uint32(unix.NL80211_ATTR_WIPHY_FREQ, uint32(a.bss.Channel.MHz()))
	e.Uint32(unix.NL80211_ATTR_AUTH_TYPE, unix.NL80211_AUTHTYPE_OPEN_SYSTEM)
	e.Flag(unix.NL80211_ATTR_SOCKET_OWNER, true)
	e.Flag(unix.NL80211_ATTR_CONTROL_PORT, true)
	e.Flag(unix.NL80211_ATTR_CONTROL_PORT_OVER_NL80211, true)
	e.Uint16(unix.NL80211_ATTR_CONTROL_PORT_ETHERTYPE, uint16(a.bss.Control))
}

func (a *anchor) do(what string, command uint8, write attributes) error {
	return a.device.commands.do(request{what, command, a.index, write})
}

// addKey installs the network's key: as a peer's pairwise key, or with no peer as the group key.
func (a *anchor) addKey(id uint8, peer []byte) error {
	if a.bss.Key == nil {
		return nil
	}
	return a.do("install the key", unix.NL80211_CMD_NEW_KEY, func(e *netlink.AttributeEncoder) {
		if peer != nil {
			e.Bytes(unix.NL80211_ATTR_MAC, peer)
		}
		nest(e, unix.NL80211_ATTR_KEY, func(e *netlink.AttributeEncoder) {
			e.Bytes(unix.NL80211_KEY_DATA, a.bss.Key[:])
			e.Uint8(unix.NL80211_KEY_IDX, id)
			e.Uint32(unix.NL80211_KEY_CIPHER, suiteCCMP)
		})
	})
}

// addGroupKey also makes the key the default for multicast. Without that, an injected broadcast leaves in the clear.
func (a *anchor) addGroupKey() error {
	if err := a.addKey(dot11.GroupKeyID, nil); err != nil || a.bss.Key == nil {
		return err
	}
	return a.do("select the group key", unix.NL80211_CMD_SET_KEY, func(e *netlink.AttributeEncoder) {
		nest(e, unix.NL80211_ATTR_KEY, func(e *netlink.AttributeEncoder) {
			e.Uint8(unix.NL80211_KEY_IDX, dot11.GroupKeyID)
			e.Flag(unix.NL80211_KEY_DEFAULT, true)
			nest(e, unix.NL80211_KEY_DEFAULT_TYPES, func(e *netlink.AttributeEncoder) {
				e.Flag(unix.NL80211_KEY_DEFAULT_TYPE_MULTICAST, true)
			})
		})
	})
}

func (a *anchor) Authorize(peer dot11.MAC) error {
	const authorized = 1 << unix.NL80211_STA_FLAG_AUTHORIZED
	return a.do("authorize "+peer.String(), unix.NL80211_CMD_SET_STATION, func(e *netlink.AttributeEncoder) {
		e.Bytes(unix.NL80211_ATTR_MAC, peer[:])
		e.Bytes(unix.NL80211_ATTR_STA_FLAGS2, native.AppendUint32(native.AppendUint32(nil, authorized), authorized)) // mask, value
	})
}

func (a *anchor) Send(packet dot11.Ethernet) error {
	if packet.Type == a.bss.Control {
		return a.do("send a control frame", unix.NL80211_CMD_CONTROL_PORT_FRAME, func(e *netlink.AttributeEncoder) {
			e.Bytes(unix.NL80211_ATTR_MAC, packet.Destination[:])
			e.Uint16(unix.NL80211_ATTR_CONTROL_PORT_ETHERTYPE, uint16(packet.Type))
			e.Bytes(unix.NL80211_ATTR_FRAME, packet.Payload)
		})
	}
	a.frame = packet.Append(a.frame[:0])
	return a.netdev.write(a.frame)
}
