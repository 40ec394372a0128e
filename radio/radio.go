// Package radio makes a Wi-Fi card listen, associate and act as an access point, for networks that hide their SSID
// and use one fixed CCMP key with no handshake. It knows nothing of Nintendo.
//
// A [Card] does the 802.11 work, over a [Device]: a Linux card from package nl80211, or one from package sim.
// The caller sees plaintext Ethernet packets, action frames, and stations coming and going.
package radio

import (
	"errors"
	"fmt"

	"airbridge/radio/dot11"
)

// MTU is the largest payload of an Ethernet packet.
const MTU = 1500

// Errors that a caller can act on. They arrive wrapped; test with errors.Is.
var (
	ErrNoCard      = errors.New("no usable Wi-Fi card")
	ErrPrivilege   = errors.New("not permitted to use the Wi-Fi card")
	ErrBusy        = errors.New("the card is busy")
	ErrBlocked     = errors.New("the radio is switched off (rfkill)")
	ErrDown        = errors.New("the card was unplugged, or its interface was set down")
	ErrUnsupported = errors.New("the card cannot do this")
	// ErrNoTransmit is returned for a channel that the regulatory domain reserves for listening.
	ErrNoTransmit = errors.New("the regulatory domain forbids transmitting on this channel")
	ErrNoResponse = errors.New("the access point did not answer")
	// ErrSignalLost is returned when the kernel gives up on an access point that has gone silent.
	ErrSignalLost = errors.New("the access point is no longer heard")
	// ErrNotAcknowledged says that the peer acknowledges none of our frames.
	ErrNotAcknowledged = errors.New("our frames are not acknowledged")
	// ErrNotAcknowledging says that the peer resends every frame, because this card does not acknowledge them.
	ErrNotAcknowledging = errors.New("the peer's frames are not acknowledged by this card")
	// ErrStaleKey says that the card garbles broadcasts with the key of an earlier network, as mt76x2u does.
	ErrStaleKey = errors.New("the card garbles the members' broadcasts; unplug it and plug it in again")
	ErrTooLarge = fmt.Errorf("the packet is longer than %d bytes", MTU)
)

// RefusedError is an access point's refusal to authenticate or associate.
type RefusedError struct {
	// Status is the 802.11 status code, such as [dot11.StatusFull].
	Status uint16
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("the access point refused the association (802.11 status %d)", e.Status)
}

// DeauthenticatedError says that the access point ended the association.
type DeauthenticatedError struct {
	// Reason is the 802.11 reason code.
	Reason uint16
}

func (e *DeauthenticatedError) Error() string {
	return fmt.Sprintf("the access point ended the association (802.11 reason %d)", e.Reason)
}

// Observer is told what a card hears. Its methods are called from the card's goroutines, possibly at once.
// They must not block or close the caller, and must copy any bytes that they keep.
type Observer interface {
	// Heard is given each selected action frame, and the beacons of selected networks.
	Heard(tap dot11.Radiotap, frame *dot11.Frame)
	// Failed says that the card or the association is gone. The owner must still call Close.
	Failed(err error)
}

// Handler is the Observer of a station or an access point.
type Handler interface {
	Observer
	// Receive is given each packet once.
	Receive(packet dot11.Ethernet)
}

// APHandler is the Handler of an access point.
type APHandler interface {
	Handler
	// Associating reports whether there is room for a station.
	Associating(station dot11.MAC) bool
	// CannotAdd says that a station that there was room for has been refused after all.
	CannotAdd(station dot11.MAC, err error)
	// Departed says that a station has left, or has begun to associate anew.
	Departed(station dot11.MAC)
}
