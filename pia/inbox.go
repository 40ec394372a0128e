package pia

// maxEvents leaves room beyond the backlog for news of stations.
const maxEvents = 2 * MaxBacklog

// inbox holds the events that the caller has yet to receive.
type inbox struct {
	events []Event
	bytes  int
	// Whether one of the game's messages has come, and whether one has been sent.
	heardGame, toldGame bool
}

func (i *inbox) full() bool { return len(i.events) >= MaxBacklog || i.bytes >= MaxBacklogBytes }

// deliver adds a message that has been acknowledged, and so must not be lost. A window releases only so many at once.
func (i *inbox) deliver(m Message) {
	i.events, i.bytes, i.heardGame = append(i.events, Event{Message: m}), i.bytes+len(m.Payload), true
}

// announce adds other news.
func (e *engine) announce(event Event) {
	if len(e.events) < maxEvents {
		e.events = append(e.events, event)
	} else {
		e.count(DropBacklog)
	}
}

func (i *inbox) take() Event {
	event := i.events[0]
	i.events[0], i.events, i.bytes = Event{}, i.events[1:], i.bytes-len(event.Message.Payload)
	return event
}
