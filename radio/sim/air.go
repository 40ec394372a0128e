// Package sim is an air in memory, and cards on it. It has channels, acknowledgements, retries, loss, delay and
// duplicates, and its cards can have the quirks of real drivers. It works under testing/synctest.
package sim

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"airbridge/radio/dot11"
)

// Config describes an air. The zero value is a perfect one.
type Config struct {
	// Seed fixes the random choices.
	Seed uint64
	// Loss is the chance that one card misses one transmission. Acknowledgements are lost alike.
	Loss float64
	// Duplicate is the chance that a card delivers a frame twice.
	Duplicate float64
	// Leak is the chance that a frame is heard on a neighbouring channel, such as 1 or 11 for 6.
	Leak float64
	// Delay is how long every frame takes.
	Delay time.Duration
	// Jitter is the most that a data frame takes on top of that, so data can be reordered.
	Jitter time.Duration
}

// Transmission is a frame that went on the air. With its retries it counts once.
type Transmission struct {
	Channel dot11.Channel
	Rate    dot11.Rate
	Frame   dot11.Frame
	// Acknowledged is false for a group frame.
	Acknowledged bool
}

// Air carries frames between cards.
type Air struct {
	config Config

	mu     sync.Mutex
	random *rand.Rand
	ports  []*port
	taps   []func(Transmission)
	cards  int
}

// New returns an empty air.
func New(config Config) *Air {
	return &Air{config: config, random: rand.New(rand.NewPCG(config.Seed, 0))}
}

// Tap shows every later transmission to a function, one at a time. The function may keep the frame,
// and must not use the air.
func (a *Air) Tap(tap func(Transmission)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.taps = append(a.taps, tap)
}

// Inject puts a frame on the air once, from no card.
func (a *Air) Inject(channel dot11.Channel, frame dot11.Frame) {
	a.transmit(nil, channel, dot11.Radiotap{}, frame)
}

// transmit sends a frame until it is acknowledged or out of retries, and gives the sender its echo.
func (a *Air) transmit(from *port, channel dot11.Channel, tap dot11.Radiotap, frame dot11.Frame) {
	frame.Body = slices.Clone(frame.Body)
	unicast := !frame.Receiver.IsGroup()
	a.mu.Lock()
	defer a.mu.Unlock()
	due := time.Now().Add(a.config.Delay)
	if frame.Kind.IsData() && a.config.Jitter > 0 {
		due = due.Add(time.Duration(a.random.Int64N(int64(a.config.Jitter))))
	}
	acknowledged, retries := a.spread(from, channel, arrival{due, tap, frame}), uint8(0)
	for again := frame; unicast && !acknowledged && retries < tap.Retries; retries++ {
		again.Flags |= dot11.Retry
		acknowledged = a.spread(from, channel, arrival{due, tap, again})
	}
	for _, show := range a.taps {
		show(Transmission{channel, tap.Rate, frame, acknowledged})
	}
	if from != nil && !from.quirks.NoEcho {
		echo := dot11.Radiotap{Rate: tap.Rate, Echo: true, Unacknowledged: unicast && !acknowledged, Retries: retries}
		from.enqueue(arrival{time.Now(), echo, frame})
	}
}

// spread makes one transmission, and reports whether its sender hears an acknowledgement.
func (a *Air) spread(from *port, channel dot11.Channel, sent arrival) (acknowledged bool) {
	const signal, neighbours = -40, 25 // dBm, MHz
	for _, p := range a.ports {
		apart := max(p.channel.MHz()-channel.MHz(), channel.MHz()-p.channel.MHz())
		if p == from || apart > neighbours || apart > 0 && !a.chance(a.config.Leak) || a.chance(a.config.Loss) {
			continue
		}
		sent.tap = dot11.Radiotap{Rate: sent.tap.Rate, Channel: p.channel, Signal: signal}
		p.traffic += uint64(sent.frame.Size() + len(sent.frame.Body))
		p.enqueue(sent)
		if a.chance(a.config.Duplicate) {
			p.enqueue(sent)
		}
		if apart == 0 && p.address.IsStation() && p.address == sent.frame.Receiver && !p.quirks.NoAcknowledgements {
			acknowledged = acknowledged || !a.chance(a.config.Loss)
		}
	}
	return acknowledged
}

func (a *Air) chance(p float64) bool { return p > 0 && a.random.Float64() < p }
