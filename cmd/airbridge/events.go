package main

import (
	"encoding"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"airbridge/ldn"
	"airbridge/radio/dot11"
)

// hexBytes is written as hexadecimal digits, in JSON and in a flag.
type hexBytes []byte

var _ encoding.TextMarshaler = hexBytes{}

func (b hexBytes) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, b), nil }

var errNotHex = errors.New("it must be pairs of hexadecimal digits")

func (b *hexBytes) UnmarshalText(text []byte) (err error) {
	if *b, err = hex.AppendDecode(hexBytes{}, text); err != nil {
		return errNotHex
	}
	return nil
}

type memberJSON struct {
	Index    int          `json:"index"`
	IP       netip.Addr   `json:"ip"`
	MAC      ldn.MAC      `json:"mac"`
	Platform ldn.Platform `json:"platform"`
	Name     string       `json:"name"`
}

func newMemberJSON(m ldn.Member) memberJSON {
	return memberJSON{m.Slot, m.Addr, m.MAC, m.Platform, m.Name}
}

func (m memberJSON) String() string {
	return fmt.Sprintf("%q in slot %d at %s (%s)", m.Name, m.Index, m.IP, m.MAC)
}

// seatedEvent says that we are in a network, as guest or host, and that the interface, if any, is ready.
type seatedEvent struct {
	memberJSON
	Interface string `json:"interface,omitempty"`
}

func (seatedEvent) kind() string { return "seated" }

func (e seatedEvent) text() string {
	text := "seated as " + e.String()
	if e.Index == 0 {
		text = "hosting as " + e.String()
	}
	if e.Interface != "" {
		text += ", on interface " + e.Interface
	}
	return text
}

// memberEvent says that another member is present, has joined or has left.
type memberEvent struct {
	memberJSON
	change string
}

func (e memberEvent) kind() string { return "member_" + e.change }
func (e memberEvent) text() string { return e.change + ": " + e.String() }

// memberEvents returns who has left between two tables, and who has arrived, which is "present" or "joined".
func memberEvents(before, after []ldn.Member, arrival string) (events []memberEvent) {
	missing := func(from, in []ldn.Member, change string) {
		for _, m := range from {
			if !slices.Contains(in, m) {
				events = append(events, memberEvent{newMemberJSON(m), change})
			}
		}
	}
	missing(before, after, "left")
	missing(after, before, arrival)
	return events
}

// summaryEvent ends a session.
type summaryEvent struct {
	Received uint64 `json:"packets_received"`
	Sent     uint64 `json:"packets_sent"`
	Ended    string `json:"ended"`
}

func (summaryEvent) kind() string { return "summary" }

func (e summaryEvent) text() string {
	return fmt.Sprintf("%s; packets received: %d, sent: %d", e.Ended, e.Received, e.Sent)
}

// networkEvent is a network that was opened, on first sight or after a change.
type networkEvent struct {
	headerJSON
	ServerRandom hexBytes      `json:"server_random"`
	Token        string        `json:"token"`
	Security     ldn.Security  `json:"security_level"`
	Policy       ldn.Policy    `json:"accept_policy"`
	AppVersion   uint16        `json:"app_version"`
	Band         uint8         `json:"band"`
	Channel      dot11.Channel `json:"channel"`
	Limit        int           `json:"max_participants"`
	Count        int           `json:"participant_count"`
	Members      []memberJSON  `json:"participants"`
	AppData      hexBytes      `json:"application_data"`
	Protocol     ldn.Protocol  `json:"protocol"`
	detail       string
}

func (e networkEvent) details() []string { return []string{e.detail} }

func (networkEvent) kind() string { return "network" }

// unopenedEvent is a network of which only the clear header can be read.
type unopenedEvent struct {
	headerJSON
	Reason string `json:"reason"`
}

func (unopenedEvent) kind() string { return "unopened_network" }

// goneEvent is a network that has vanished.
type goneEvent struct{ headerJSON }

func (goneEvent) kind() string { return "network_gone" }

// headerJSON is what is known of any network.
type headerJSON struct {
	HostMAC       ldn.MAC             `json:"host_mac"`
	Communication ldn.CommunicationID `json:"local_communication_id"`
	Scene         uint16              `json:"scene_id"`
	Session       hexBytes            `json:"session_id"`
	Version       uint8               `json:"version"`
	Format        uint8               `json:"format"`
	Counter       string              `json:"counter"`
	HostChannel   dot11.Channel       `json:"host_channel"`
	Signal        int                 `json:"signal_dbm,omitempty"`
	Title         string              `json:"title,omitempty"`
	line          string
}

func (h headerJSON) text() string { return h.line }

// event returns the event of a sighting.
func (l listing) event() event {
	n := &l.Network
	header := headerJSON{
		n.Air.BSSID, n.ID.Communication, n.ID.Scene, n.ID.Session[:], n.Version, n.Air.Format,
		fmt.Sprintf("%08x", n.Air.Counter), n.Air.Channel, l.Signal, l.title.Key, l.String(),
	}
	switch {
	case l.Gone:
		return goneEvent{header}
	case l.Err != nil:
		return unopenedEvent{header, l.Err.Error()}
	}
	members := make([]memberJSON, len(n.Members))
	for i, m := range n.Members {
		members[i] = newMemberJSON(m)
	}
	return networkEvent{
		header, n.ServerRandom[:], fmt.Sprintf("%016x", n.Air.Token), n.Security, n.Policy, n.Host().AppVersion,
		n.Air.StatedBand, n.Air.StatedChannel, n.Limit, len(members), members, n.AppData, n.Protocol, "",
	}
}
