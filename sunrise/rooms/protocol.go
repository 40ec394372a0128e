package rooms

import (
	"errors"
	"fmt"
	"slices"

	"airbridge/sunrise/bap"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/relay"
)

// Our services. A response begins with a status: 0, or one more than the place of its error in refusals.
const (
	// serviceManage takes an order, from a user, and gives an outcome, both in JSON.
	serviceManage = bap.FirstOwn
	// serviceEnter takes a site's Key and relay.Ticket, and gives the root of the room's family.
	serviceEnter = bap.FirstOwn + 2
	serviceLeave = bap.FirstOwn + 4
	// These have no response. A signal is a relay.ID and then a message; it is pushed with the sender's in that place.
	serviceSignal   = bap.FirstOwnPush - 3
	serviceDatagram = bap.FirstOwnPush - 1
	pushSignal      = bap.FirstOwnPush
	pushDatagram    = bap.FirstOwnPush + 1
)

// The family of a room has an object for each site: its Key, which like any raw object begins with its name.
const (
	familyType queuez.Type = 0x40
	siteObject uint32      = 1
)

// Limits.
const (
	MaxSites        = 8
	MaxRoomsPerUser = 100
	MaxSignal       = 256 // bytes
)

// What a server refuses.
var (
	ErrRoomFull   = fmt.Errorf("the room has its %d sites", MaxSites)
	ErrNoRoom     = errors.New("you have no room of that name")
	ErrRoomExists = errors.New("you have a room of that name already")
	ErrTooMany    = fmt.Errorf("you have your %d rooms", MaxRoomsPerUser)
	ErrRefused    = errors.New("the server could not do that")
)

// ErrNoRooms is a server that does not answer our services, as Sunrise itself does not.
var ErrNoRooms = errors.New("the server has no rooms")

// refusals must keep its order.
var refusals = []error{ErrRefused, ErrRoomFull, ErrNoRoom, ErrRoomExists, ErrTooMany}

func response(body []byte, err error) []byte {
	if err == nil {
		return append([]byte{0}, body...)
	}
	return []byte{byte(1 + max(0, slices.IndexFunc(refusals, func(r error) bool { return errors.Is(err, r) })))}
}

func parseResponse(b []byte) ([]byte, error) {
	switch {
	case len(b) == 0:
		return nil, ErrNoRooms
	case b[0] == 0:
		return b[1:], nil
	case int(b[0]) <= len(refusals):
		return nil, refusals[b[0]-1]
	}
	return nil, ErrRefused
}

// Key is a site's public key, which it makes anew each time it starts.
type Key [32]byte

// ID returns the site's name in datagrams.
func (k Key) ID() relay.ID { return relay.ID(k[:]) }
