package sunrise

import (
	"errors"
	"time"
)

// Limits bound what a peer can take of a server.
type Limits struct {
	// Handshake runs from the connection to the end of a SignOn or a hello.
	Handshake time.Duration
	// Idle is the longest silence, and Transfer the longest that one frame may take to come, or one write to go.
	Idle, Transfer time.Duration
	// Recheck is how often each guest is asked whether it has been withdrawn.
	Recheck time.Duration
	// Links counts all connections. An IPv6 address counts as its /64.
	Links, LinksPerAddress, LinksPerGuest int
	// SendQueue is in bytes, for each link.
	SendQueue int
	// Requests is for each link, in a second and at once. Further ones wait their turn.
	Requests int
}

// DefaultLimits returns those of a server on the internet.
func DefaultLimits() Limits {
	return Limits{
		Handshake: 10 * time.Second, Idle: 90 * time.Second, Transfer: 10 * time.Second, Recheck: 5 * time.Second,
		Links: 4096, LinksPerAddress: 64, LinksPerGuest: 16, SendQueue: 1 << 20, Requests: 500,
	}
}

// Why a server closes a link.
var (
	errServerFull  = errors.New("the server has its most links")
	errAddressFull = errors.New("the address has its most links")
	errGuestFull   = errors.New("the user has its most links")
	errQueueFull   = errors.New("the peer does not read what it is sent")
	errWithdrawn   = errors.New("the credential was withdrawn")
	errToken       = errors.New("the token is unknown, or has expired")
	errTalkative   = errors.New("the peer has sent too much before authenticating")
	errStopping    = errors.New("the server is stopping")
)
