package bridge

import "airbridge/ldn"

// EventKind says what has happened.
type EventKind string

// The kinds of event. The last four are about a player who is on the mirror's side.
const (
	// Opened and Closed begin and end a mirror.
	Opened EventKind = "opened"
	Closed EventKind = "closed"
	// Failed says why a network is not mirrored, or its table not copied. It is tried again, and told once.
	Failed EventKind = "failed"
	// Joined and Left begin and end a player's stay.
	Joined EventKind = "joined"
	Left   EventKind = "left"
	// Refused says why a player could not be given a seat.
	Refused EventKind = "refused"
	// LateChanged says that the Late of the mirror's side are now those of the event.
	LateChanged EventKind = "late"
)

// Event is something that a Mirror has done, or could not do.
type Event struct {
	Kind EventKind
	// From is the side where the game hosts, and To the mirror's.
	From, To string
	Network  ldn.Network
	Player   ldn.Member
	Late     []ldn.Member
	// Err is the cause of Closed, Failed, Left and Refused.
	Err error
}
