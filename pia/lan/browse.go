package lan

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"net/netip"
	"slices"
	"sync"
	"time"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia/packet"
)

const (
	// BrowsePeriod is how often a subnet is asked.
	BrowsePeriod = 500 * time.Millisecond
	// A session is gone when it has not answered so many requests.
	missedRequests = 6
	// MaxSessions is the most that are followed. Further ones are passed over.
	MaxSessions = 256
)

// Sighting is news of a session. It has one kind of description.
type Sighting struct {
	Title    titles.Title
	Host     netip.AddrPort
	Session5 *packet.Session5
	Session6 *packet.Session6
	// Gone says that it no longer answers.
	Gone bool
}

// search is the browsing for one title.
type search struct {
	title titles.Title
	// asked has the latest challenges, as an answer may be late.
	asked []*packet.Challenge
}

type known struct {
	Sighting
	block []byte
	round uint64
}

type browser struct {
	subnet   Subnet
	socket   ldn.Socket
	searches []*search
	sessions map[netip.AddrPort]*known
	round    uint64
}

// Watch yields the sessions of some titles as they appear, change and vanish, until ctx ends or an error is yielded.
// It broadcasts a request for each title, and believes only hosts in the subnet that have the game's key.
func Watch(ctx context.Context, subnet Subnet, wanted ...titles.Title) iter.Seq2[Sighting, error] {
	return func(yield func(Sighting, error) bool) {
		if err := watch(ctx, subnet, wanted, func(s Sighting) bool { return yield(s, nil) }); err != nil {
			yield(Sighting{}, err)
		}
	}
}

func watch(ctx context.Context, subnet Subnet, wanted []titles.Title, yield func(Sighting) bool) (err error) {
	b := &browser{subnet: subnet, sessions: map[netip.AddrPort]*known{}}
	for _, title := range wanted {
		if err := Check(title, false); err != nil {
			return err
		}
		b.searches = append(b.searches, &search{title: title})
	}
	if b.socket, err = subnet.listen(0, false); err != nil {
		return err
	}
	var reader sync.WaitGroup
	defer reader.Wait()
	defer b.socket.Close()
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	replies := make(chan []byte)
	reader.Go(func() {
		stop(subnet.Read(b.socket, func(payload []byte, _ netip.AddrPort) {
			select {
			case replies <- slices.Clone(payload):
			case <-reading.Done():
			}
		}))
	})
	for clock := time.After(0); ; {
		var news []Sighting
		select {
		case payload := <-replies:
			news = b.hear(payload)
		case <-clock:
			clock = time.After(BrowsePeriod)
			if news, err = b.ask(); err != nil {
				return fmt.Errorf("%w: %w", ErrInterface, err)
			}
		case <-reading.Done():
			if ctx.Err() == nil {
				err = context.Cause(reading)
			}
			return err
		}
		if slices.ContainsFunc(news, func(s Sighting) bool { return !yield(s) }) {
			return nil
		}
	}
}

// ask sends the next requests, and returns the sessions that are gone.
func (b *browser) ask() (gone []Sighting, err error) {
	b.round++
	for _, s := range b.searches {
		request := NewRequest(s.title, b.subnet.Broadcast(), b.round)
		s.asked = slices.Insert(s.asked[:min(len(s.asked), missedRequests-1)], 0, request.Challenge)
		if _, err := b.socket.WriteToUDPAddrPort(request.Append(nil), netip.AddrPortFrom(b.subnet.Broadcast(), BrowsePort(s.title))); err != nil {
			return nil, err
		}
	}
	for host, k := range b.sessions {
		if k.Gone = b.round-k.round > missedRequests; k.Gone {
			gone = append(gone, k.Sighting)
			delete(b.sessions, host)
		}
	}
	return gone, nil
}

// hear returns a reply's session, if that is news.
func (b *browser) hear(payload []byte) []Sighting {
	reply, err := packet.ParseBrowseReply(payload)
	if err != nil || reply.Answer == nil {
		return nil
	}
	i := slices.IndexFunc(b.searches, func(s *search) bool {
		return (reply.Session6 != nil) == (BrowsePort(s.title) == packet.BrowsePort6) && slices.ContainsFunc(s.asked, func(asked *packet.Challenge) bool {
			return reply.Answer.Verify(asked, packet.Key(s.title.GameKey), b.subnet.Broadcast()) == nil
		})
	})
	if i < 0 {
		return nil
	}
	news := Sighting{Title: b.searches[i].title, Session5: reply.Session5, Session6: reply.Session6}
	if reply.Answer = nil; reply.Session5 != nil {
		news.Host = reply.Session5.Host
	} else {
		news.Host = reply.Session6.Host
	}
	before, now := b.sessions[news.Host], &known{news, reply.Append(nil), b.round}
	if !b.subnet.Address.Contains(news.Host.Addr()) || before == nil && len(b.sessions) >= MaxSessions {
		return nil
	}
	if b.sessions[news.Host] = now; before != nil && bytes.Equal(before.block, now.block) {
		return nil
	}
	return []Sighting{news}
}
