package ldn

import (
	"errors"
	"fmt"
)

// Errors that a caller can act on. They may arrive wrapped; test with errors.Is.
var (
	ErrNotFound     = errors.New("no such network was heard")
	ErrNoPassphrase = errors.New("the title's passphrase is not known")
	// ErrNoAnswer is what a wrong passphrase looks like.
	ErrNoAnswer  = errors.New("associated, but the host gave no answer")
	ErrRefused   = errors.New("the host refused us")
	ErrFull      = errors.New("the network is full")
	ErrNotSeated = errors.New("the host accepted us but never listed our seat")
	// ErrOtherAddress is returned for a joiner that is bound to one IP address, and is given another.
	ErrOtherAddress = errors.New("the seat has another address than the joiner")
	// ErrInvalid is returned for a network or a member that breaks a rule of the protocol.
	ErrInvalid = errors.New("invalid network")
	// ErrUndeliverable is returned for a packet that is not IPv4, is too long, or is not from us to another member.
	ErrUndeliverable = errors.New("undeliverable packet")
)

// Reason is why a seat was lost. It is an error.
type Reason uint8

// The reasons, numbered as a console numbers them.
const (
	ReasonDropped Reason = 2
	ReasonClosed  Reason = 3
	ReasonQuit    Reason = 4
	ReasonKicked  Reason = 5
	ReasonLost    Reason = 6
)

func (r Reason) Error() string {
	switch r {
	case ReasonDropped:
		return "the host dropped us"
	case ReasonClosed:
		return "the host closed the network"
	case ReasonQuit:
		return "the host's system closed the network"
	case ReasonKicked:
		return "the host removed us"
	case ReasonLost:
		return "the host is no longer heard"
	}
	return fmt.Sprintf("the host disconnected us (reason %d)", uint8(r))
}
