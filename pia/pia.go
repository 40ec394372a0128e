// Package pia takes part in a game's Pia session, as guest or as host, over LDN or in LAN mode. It keeps the seat, and
// hands the game's own messages to its caller.
//
// [Join] and [Host] take a [Transport], which [OverLDN] makes of a seat in a network, and package lan of a subnet.
package pia

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"airbridge/ldn/titles"
	"airbridge/pia/message"
	"airbridge/pia/packet"
	"airbridge/pia/reliable"
)

// Errors that a caller can act on. They may arrive wrapped; test with errors.Is.
var (
	ErrNoProfile = errors.New("the title has no Pia profile")
	ErrNoAnswer  = errors.New("the host did not let us into its Pia session")
	ErrWrongKey  = errors.New("the game key does not open the host's Pia packets")
	ErrRefused   = errors.New("the host's Pia session refused us")
	ErrKicked    = errors.New("the host removed us from its Pia session")
	ErrHostLeft  = errors.New("the host ended its Pia session")
	// ErrHandedOver says that the host was a console in search of a partner. It now looks for a network like its own: see TakeOver.
	ErrHandedOver = errors.New("the console has handed its session over")
	// ErrSilent ends a guest's session, or is why a host has dropped a guest.
	ErrSilent = errors.New("the station is no longer heard")

	// ErrInvalid is returned for a protocol, port or size that cannot be used.
	ErrInvalid     = errors.New("invalid for this Pia session")
	ErrNoStation   = errors.New("no such station is in the session")
	ErrNotPosted   = reliable.ErrNotPosted
	ErrUndelivered = errors.New("a message was never acknowledged")
)

// Limits.
const (
	MaxStations = 8
	// MaxPort is the highest port. Games use up to 7.
	MaxPort = 31
	// MaxUnreliable is the longest payload that is sent in one packet.
	MaxUnreliable = 1400
	// MaxBacklog and MaxBacklogBytes are the most that waits to be received. Past them reliable messages are left
	// unacknowledged, so that their senders wait, and unreliable ones are dropped.
	MaxBacklog      = 4096
	MaxBacklogBytes = 16 << 20
)

// Check returns ErrNoProfile unless enough is known of a title to take part in its session.
func Check(title titles.Title) error {
	switch {
	case title.Pia == nil:
		return ErrNoProfile
	case len(title.GameKey) != len(packet.Key{}):
		return fmt.Errorf("%w that can be used, as its game key is not known", ErrNoProfile)
	}
	return title.Pia.Validate()
}

// Dialect returns the layouts of a profile's messages.
func Dialect(profile *titles.Profile) message.Dialect {
	return message.Dialect{Family: packet.Format(profile.Family), Routed: profile.Routed}
}

// Config says who we are in a session.
type Config struct {
	Title titles.Title
	// Name is our player's, and is cut to message.MaxName bytes.
	Name string
}

// Index is a station's seat in a session, from 0 to 7. It need not be its slot in the network.
type Index uint8

// Everyone stands for all the other stations.
const Everyone Index = 255

// Station is a console, or one of us, in a session.
type Station struct {
	Index Index
	Host  bool
	// Name comes from a stranger, and may hold control characters.
	Name    string
	Address netip.AddrPort
	// ID is what games call the station in their own messages.
	ID message.ID
	// RoundTrip is the median of the latest measurements, or zero before the first.
	RoundTrip time.Duration
}

// Message is one of the game's.
type Message struct {
	// Station is whom it is from, or in sending whom it is for.
	Station Index
	// Protocol is message.Unreliable, Reliable, Broadcast, Stream or Bulk. Any other that the session does not run
	// itself, such as "clone", is carried like Unreliable.
	Protocol message.Protocol
	Port     uint8
	// Transfer tells the blocks of message.Stream apart.
	Transfer uint8
	Payload  []byte
	// Compress asks for that in sending, where the family can and it saves room.
	Compress bool
}

// EventKind is what has happened.
type EventKind uint8

// The kinds.
const (
	// Received has a Message.
	Received EventKind = iota
	// Joined has a Station. There is one for each station that was there before us, too.
	Joined
	// Left has a Station, and an Err unless it left of its own accord.
	Left
	// Posted says that a station waits for a block of message.Stream. It has a Capacity, and a Message without a payload.
	Posted
	// Cancelled says that such a wait, theirs or ours, is over without a block. It has the same.
	Cancelled
)

// Event is news of a session.
type Event struct {
	Kind     EventKind
	Message  Message
	Station  Station
	Capacity int
	Err      error
}

// Drop is why a packet or a message was not used. Package reliable has more reasons.
type Drop = reliable.Drop

// The reasons.
const (
	DropMalformed       = reliable.DropMalformed
	DropNotForUs        = reliable.DropNotForUs
	DropStranger   Drop = "not from a member"
	DropFamily     Drop = "other Pia version"
	DropClear      Drop = "not encrypted"
	DropUnverified Drop = "does not verify"
	DropSource     Drop = "wrong source id"
	DropConnection Drop = "wrong connection id"
	DropPacketID   Drop = "old packet id"
	DropUnseated   Drop = "station not seated"
	DropUnexpected Drop = "unexpected message"
	DropProtocols  Drop = "other list of protocols"
	DropPort       Drop = "port out of range"
	DropBacklog    Drop = "backlog full"
	DropUnsendable Drop = "could not be sent"
)

// Stats counts a session's traffic.
type Stats struct {
	PacketsReceived, PacketsSent uint64
	// Resent is of the segments of reliable windows.
	Resent uint64
	Drops  map[Drop]uint64
}
