package rooms

import (
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"airbridge/sunrise"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/relay"
)

// siteLife is how long a site keeps its place without a word on its link, so that it can come back on another.
const siteLife = 10 * time.Second

var errSilent = errors.New("the site has fallen silent")

// room is one that has sites. The service's lock guards it, and them.
type room struct {
	invited
	sites []*site
	group relay.Group
}

type site struct {
	room   *room
	key    Key
	ticket relay.Ticket
	place  *relay.Member
	expiry *time.Timer
	// visit is its latest link. The relay reads it without the lock.
	visit atomic.Pointer[visit]
}

// visit serves one link of a site.
type visit struct {
	invited
	link *sunrise.Link
	// site is nil until it has entered.
	site      *site
	publisher queuez.Publisher
}

func (v *visit) Detach() {}

func (v *visit) Handle(m bap.Message) bool {
	if v.site != nil && m.Service == serviceDatagram {
		v.site.place.Forward(m.Body)
		return true
	}
	if m.Service == serviceEnter && v.Withdrawn() { // Its token may be older than the room's new invite.
		v.link.Close(errEvicted)
		return true
	}
	v.service.mu.Lock()
	defer v.service.mu.Unlock()
	present := v.site != nil && v.site.visit.Load() == v
	if present {
		v.site.expiry.Reset(siteLife)
	}
	switch {
	case m.Service == serviceEnter && v.site == nil:
		v.link.Send(m.Respond(response(binary.BigEndian.AppendUint64(nil, uint64(v.root())), v.enter(m.Body))))
	case !present:
		return false
	case m.Service == bap.Subscribe:
		v.subscribe(m)
	case m.Service == serviceSignal:
		v.signal(m.Body)
	case m.Service == serviceLeave:
		v.service.remove(v.site, nil)
		v.link.Send(m.Respond(response(nil, nil)))
	default:
		return false
	}
	return true
}

// enter takes a site in, or gives one that is there already a new link, which only its ticket can.
func (v *visit) enter(body []byte) error {
	if len(body) != len(Key{})+len(relay.Ticket{}) {
		return ErrRefused
	}
	s, r := &site{key: Key(body), ticket: relay.Ticket(body[len(Key{}):])}, v.service.occupied[v.lock]
	if r == nil {
		r = &room{invited: v.invited}
	}
	if old := r.find(s.key.ID()); old != nil {
		if old.key != s.key || subtle.ConstantTimeCompare(old.ticket[:], s.ticket[:]) != 1 {
			return ErrRefused
		}
		v.site = old
		old.expiry.Reset(siteLife)
		old.visit.Swap(v).link.Close(nil)
		return nil
	}
	if len(r.sites) >= MaxSites {
		return ErrRoomFull
	}
	s.visit.Store(v)
	place, err := v.service.config.Relay.Add(&r.group, s.key.ID(), s.ticket, func(datagram []byte) {
		if v := s.visit.Load(); v != nil {
			v.link.Offer(bap.Message{Service: pushDatagram, Body: datagram})
		}
	})
	if err != nil {
		return err
	}
	s.room, s.place, s.expiry = r, place, time.AfterFunc(siteLife, func() {
		v.service.mu.Lock()
		defer v.service.mu.Unlock()
		v.service.remove(s, errSilent)
	})
	v.site, r.sites, v.service.occupied[v.lock] = s, append(r.sites, s), r
	return nil
}

func (r *room) find(id relay.ID) *site {
	if i := slices.IndexFunc(r.sites, func(s *site) bool { return s.key.ID() == id }); i >= 0 {
		return r.sites[i]
	}
	return nil
}

// remove puts a site out, and closes its link if there is a reason. The caller holds mu.
func (s *Service) remove(gone *site, reason error) {
	v, r := gone.visit.Swap(nil), gone.room
	if v == nil {
		return
	}
	if reason != nil {
		v.link.Close(reason)
	}
	gone.expiry.Stop()
	gone.place.Remove()
	if r.sites = slices.DeleteFunc(r.sites, func(other *site) bool { return other == gone }); len(r.sites) == 0 {
		delete(s.occupied, r.lock)
	}
	r.publish()
}

func (r *room) view() *queuez.View {
	view := &queuez.View{Family: queuez.Family{Type: familyType, Root: r.root()}}
	for _, s := range r.sites {
		view.Entries = append(view.Entries, &queuez.Entry{
			Ref:     queuez.Ref{ID: siteObject, Key: queuez.SOID(binary.LittleEndian.Uint64(s.key[:]))},
			Content: queuez.Content{Encoding: queuez.Raw, Image: s.key[:]},
		})
	}
	return view
}

func (r *room) publish() {
	view := r.view()
	for _, s := range r.sites {
		v := s.visit.Load()
		v.notify(v.publisher.Changes(view))
	}
}

// subscribe answers for the room's own family, and no other.
func (v *visit) subscribe(m bap.Message) {
	view := v.site.room.view()
	if family, _ := queuez.ParseSubscription(m.Body); family == view.Family {
		v.notify(v.publisher.Snapshot(view))
		v.site.room.publish() // Only now, so that it knows the others before they signal to it.
	}
	v.link.Send(m.Respond(nil))
}

func (v *visit) notify(notifications [][]byte, err error) {
	if err != nil {
		v.link.Close(err)
	}
	for _, body := range notifications {
		v.link.Send(bap.Message{Service: bap.Notification, Body: body})
	}
}

// signal passes a message on. One that a full link drops is sent again by its site.
func (v *visit) signal(body []byte) {
	from := v.site.key.ID()
	if len(body) < len(from) || len(body) > len(from)+MaxSignal {
		return
	}
	if to := v.site.room.find(relay.ID(body)); to != nil {
		to.visit.Load().link.Offer(bap.Message{Service: pushSignal, Body: append(from[:], body[len(from):]...)})
	}
}
