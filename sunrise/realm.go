// Package sunrise is the server and the client of the BAP link. What a link is for is left to a Realm, such as package saves.
//
// One TCP port carries both steps:
//
//	accept → limits → TLS → POST /SignOn → a Realm admits the credential → keys and a token
//	                      → frames: start, hello with the token → Guest.Attach → Handler.Handle → Link.Send
//
// Each link has a goroutine of its own, and no lock of the server is held while a Handler runs.
package sunrise

import (
	"errors"

	"airbridge/sunrise/bap"
)

// ErrDenied is a credential that no Realm admits.
var ErrDenied = errors.New("the server does not accept the credential")

// Realm is a set of credentials, and the services that their holders get.
type Realm interface {
	// Admit returns the holder of a credential, or ErrDenied. The empty credential comes only from loopback without TLS.
	Admit(credential string) (Guest, error)
}

// Guest is the holder of a credential.
type Guest interface {
	// Name is for the log, and for the limits on each guest. It is no secret.
	Name() string
	// Entitlements returns the ids that SignOn sends.
	Entitlements() ([]uint64, error)
	// Withdrawn reports whether the credential has stopped being good. It is asked at each hello, and every Limits.Recheck.
	Withdrawn() bool
	// Attach starts to serve a link.
	Attach(*Link) Handler
}

// Handler serves one link, from one goroutine.
type Handler interface {
	// Handle sends the response to a request before it returns, so that responses keep their order.
	// It returns false for a service that is not its own.
	Handle(request bap.Message) bool
	// Detach is called once, when the link has closed.
	Detach()
}
