// Package ldn is the Nintendo Switch's local wireless as a game sees it: a [Network], which is a table of up to
// eight members with some data about the game, and IPv4 packets between those members.
//
// Anything that can carry those is a [Medium]. Package air is the one that uses a radio.
package ldn

import (
	"context"
	"iter"
	"slices"
	"time"
)

// Medium is a place where networks can be found, joined and hosted. It is safe for concurrent use.
type Medium interface {
	// Watch yields networks as they appear, change and vanish, until ctx ends or an error is yielded.
	Watch(ctx context.Context) iter.Seq2[Sighting, error]
	// Join takes a seat in a network that Watch found, with its Passphrase filled in. The member gives a name and,
	// if wanted, a MAC address; the host decides the slot and the IP address, although some media honour one
	// that is asked for. Only the joining is bound by ctx.
	Join(ctx context.Context, network Network, member Member) (Link, error)
	// Host opens a network exactly as given; NewNetwork makes a fresh one. The caller stands for every member
	// in its table. Admit may be nil. Only the opening is bound by ctx.
	Host(ctx context.Context, network Network, admit Admit) (Hosted, error)
}

// Link is a seat in a network. It is safe for concurrent use.
type Link interface {
	// Self returns our own seat.
	Self() Member
	// Network returns the network as it is now.
	Network() Network
	// Changes yields the network as it is now and after each change, until ctx or the link ends.
	// A reader that falls more than MaxBacklog changes behind misses the oldest.
	Changes(ctx context.Context) iter.Seq[Network]
	// ReadPacket waits for an IPv4 packet and copies it into a buffer, which should hold MTU bytes.
	// When the link has ended and nothing is left to read, it returns Err.
	ReadPacket(ctx context.Context, buffer []byte) (int, error)
	// WritePacket sends an IPv4 packet, unchanged, from a member that we stand for to another or to all.
	// Like any datagram it may be lost.
	WritePacket(packet []byte) error
	// Done is closed when the link ends.
	Done() <-chan struct{}
	// Err says why the link ended: a Reason, net.ErrClosed after Close, or a fault. It is nil until then.
	Err() error
	// Close leaves the network, or closes it if we host, and waits until that is done.
	Close() error
}

// Hosted is the host's Link. It reads the packets for every member that the host stands for.
type Hosted interface {
	Link
	// Update lets a function edit the policy and its list, the application data, the limit and the seats.
	// A joined member that it takes out is kicked. The function must not call Update or Kick.
	Update(edit func(*Network)) error
	// Kick removes a member.
	Kick(member MAC) error
}

// Diverter is a Link that can spare its packets the queue. Waking a reader takes as long as all the rest of a bridge.
type Diverter interface {
	// Divert has later packets lent to a function, on the goroutines that receive them. It must not block, but may
	// write to the link.
	Divert(handle func(packet []byte))
}

// Forward lends a function a link's packets, as a Diverter does if it is one, until the link ends.
func Forward(link Link, handle func(packet []byte)) {
	if d, ok := link.(Diverter); ok {
		d.Divert(handle)
	}
	for buffer := make([]byte, MTU); ; {
		n, err := link.ReadPacket(context.Background(), buffer)
		if err != nil {
			return
		}
		handle(buffer[:n])
	}
}

// Request is a joiner's request for a seat.
type Request struct {
	// Member has no slot or IP address, unless the medium lets joiners choose.
	Member
	// Passphrase is set by a medium whose joiners present it.
	Passphrase []byte
}

// Admit decides on a joiner that the accept policy allows. It may block while a seat is taken elsewhere, until ctx ends,
// and may be running for several joiners at once. It returns the seat, or an error to refuse.
// A seat without an IP address is given the lowest free slot.
type Admit func(ctx context.Context, request Request) (Member, error)

// Sighting is news of a network.
type Sighting struct {
	// Network has only its ID, Version and Air if Err is set.
	Network Network
	// Err says why the network could not be opened, such as a missing key.
	Err error
	// Signal is in dBm, or zero if it is unknown.
	Signal int
	// Gone says that the network has vanished.
	Gone bool
}

// Same reports whether two sightings are of one network.
func (s Sighting) Same(other Sighting) bool {
	return s.Network.ID == other.Network.ID && s.Network.Air.BSSID == other.Network.Air.BSSID
}

// Sightings is the latest news of each network in range, in the order of their discovery.
type Sightings []Sighting

// Add records news.
func (list *Sightings) Add(news Sighting) {
	switch i := slices.IndexFunc(*list, news.Same); {
	case i >= 0 && news.Gone:
		*list = slices.Delete(*list, i, i+1)
	case i >= 0:
		(*list)[i] = news
	case !news.Gone:
		*list = append(*list, news)
	}
}

// Scan watches a medium for a time, and returns the networks that are there at its end.
func Scan(ctx context.Context, medium Medium, duration time.Duration) (Sightings, error) {
	watching, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	var list Sightings
	for news, err := range medium.Watch(watching) {
		if err != nil {
			return nil, err
		}
		list.Add(news)
	}
	return list, context.Cause(ctx)
}

// Find returns the first network that can be opened and that match accepts, or ErrNotFound when ctx ends.
func Find(ctx context.Context, medium Medium, match func(Network) bool) (Network, error) {
	for news, err := range medium.Watch(ctx) {
		if err != nil {
			return Network{}, err
		}
		if !news.Gone && news.Err == nil && match(news.Network) {
			return news.Network, nil
		}
	}
	return Network{}, ErrNotFound
}
