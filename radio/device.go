package radio

import (
	"context"

	"airbridge/radio/dot11"
)

// Device is a card's driver: the seam between 802.11 logic and the system. One of its four uses runs at a time;
// Card sees to that. Closing a use waits for the calls to its Sink to return.
type Device interface {
	Info() Info
	// Listen starts a passive monitor.
	Listen(Tuning) (Monitor, error)
	// Acknowledge starts a monitor that can inject, on a card that acknowledges frames for an address.
	Acknowledge(tuning Tuning, address dot11.MAC) (Injector, error)
	// NewStation starts a kernel station, not yet connected, and a monitor beside it.
	NewStation(tuning Tuning, bss BSS, address dot11.MAC) (KernelStation, error)
	// NewAP starts a kernel access point, which beacons, and a monitor beside it.
	NewAP(tuning Tuning, bss BSS) (KernelAP, error)
	// Fault returns what is wrong with the card now, if anything. That may be more exact than what a use has said, and sooner.
	Fault() error
	// Close gives the card back to the system.
	Close() error
}

// Info describes a card.
type Info struct {
	// Name is what the user calls the card.
	Name   string
	Driver string
	// Address is the card's permanent one, which outlasts a replug. It may be zero.
	Address dot11.MAC
	// Strategy is the one that suits the driver.
	Strategy Strategy
	// Channels has an entry for each channel that the card can hear: true if it may also transmit there.
	Channels map[dot11.Channel]bool
}

// Tuning says where a Device listens, for what, and whom it tells.
type Tuning struct {
	Channel dot11.Channel
	Filter  dot11.Filter
	Sink    Sink
}

// Sink takes what a Device receives. Bytes are lent for the length of a call.
type Sink interface {
	// Monitored is given each packet of the monitor that passes the filter, radiotap header first, one at a time.
	Monitored(packet []byte)
	// Managed is given the management frames that a kernel station or access point passes up, one at a time.
	Managed(frame []byte)
	// Delivered is given the packets that a kernel station or access point has decrypted and checked.
	Delivered(packet dot11.Ethernet)
	// Failed says that the use has ended by itself.
	Failed(err error)
}

// Monitor is a passive monitor.
type Monitor interface {
	Tune(dot11.Channel) error
	SetFilter(dot11.Filter) error
	// Traffic returns a running count of the bytes heard, whether or not the filter passed them.
	Traffic() (uint64, error)
	// Dropped returns how many frames were dropped for want of room since the last call.
	Dropped() (uint64, error)
	Close() error
}

// Injector is a monitor that transmits.
type Injector interface {
	// Inject sends a radiotap header and a frame. Success does not mean that the frame left the card.
	Inject(packet []byte) error
	Close() error
}

// Anchor is a kernel station or access point, which holds the keys, with the monitor beside it.
type Anchor interface {
	Injector
	// Send has the kernel protect a packet and send it to or from the access point.
	Send(packet dot11.Ethernet) error
	// Authorize lets packets other than those of the control type pass to and from a peer.
	Authorize(peer dot11.MAC) error
}

// KernelStation is a station run by the kernel. Closing it sends a deauthentication.
type KernelStation interface {
	Anchor
	// Connect makes one attempt to associate, and installs the key.
	Connect(ctx context.Context) error
}

// KernelAP is an access point whose management frames are left to us.
type KernelAP interface {
	Anchor
	SendManagement(frame []byte) error
	// AddStation makes the kernel accept a station's frames, and installs its key.
	AddStation(request *dot11.Management, aid uint16) error
	RemoveStation(station dot11.MAC) error
}
