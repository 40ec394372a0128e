package main

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"

	"airbridge/ldn"
	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/packet"
)

var errNoPiaHeader = errors.New("the network's application data has no Pia header of the title's family")

// countedHost is a countedLink that hosts.
type countedHost struct {
	*countedLink
	hosted ldn.Hosted
}

func (h countedHost) Update(edit func(*ldn.Network)) error { return h.hosted.Update(edit) }
func (h countedHost) Kick(member ldn.MAC) error            { return h.hosted.Kick(member) }

func (a *app) playOverLDN(ctx context.Context, f *seatFlags, game *gameFlags, counted *countedLink) error {
	title, link := game.title(counted.Network().ID.Communication), ldn.Link(counted)
	if hosted, ok := counted.Link.(ldn.Hosted); ok {
		link = countedHost{counted, hosted}
	}
	transport, err := pia.OverLDN(link, title)
	if errors.Is(err, packet.ErrNoAppHeader) {
		return errNoPiaHeader
	} else if err != nil {
		return err
	}
	_, err = a.play(ctx, f, title, transport)
	return err
}

// play takes part in the session on a transport, as its host if we are the network's, and returns why that ended.
func (a *app) play(ctx context.Context, f *seatFlags, title titles.Title, transport pia.Transport) (stats pia.Stats, err error) {
	var session *pia.Session
	if config, n := (pia.Config{Title: title, Name: f.member.Name}), transport.Network(); n.Self == n.Host {
		session, err = pia.Host(transport, config)
	} else {
		session, err = pia.Join(ctx, transport, config)
	}
	if err != nil {
		return stats, err
	}
	a.show(piaSeatedEvent{newStationJSON(session.Self()), title.Key, title.Pia.Family, session.GameData()})

	playing, stop := context.WithCancel(ctx)
	defer stop()
	var showing, obeying sync.WaitGroup
	showing.Go(func() {
		defer stop()
		a.showSession(session, title)
	})
	if a.json {
		if f.pia.script == nil {
			f.pia.script = newScript(a.stdin)
		}
		obeying.Go(func() { a.obey(playing, f.pia.script, session, stop) })
	}
	<-playing.Done()
	undelivered := session.Leave(context.WithoutCancel(ctx))
	showing.Wait()
	obeying.Wait()
	stats = session.Stats()
	a.show(piaSummaryEvent{stats.Resent, stats.Drops, undelivered != nil})
	if err = session.Err(); errors.Is(err, net.ErrClosed) {
		err = cmp.Or(undelivered, errLeft)
	}
	return stats, err
}

// showSession reports until the session has ended. A game's messages are too many for a person, so only JSON shows them.
func (a *app) showSession(session *pia.Session, title titles.Title) {
	for {
		e, err := session.Receive(context.Background())
		if err != nil {
			return
		}
		if a.json || e.Kind == pia.Joined || e.Kind == pia.Left {
			a.show(newSessionEvent(e, title))
		}
	}
}
