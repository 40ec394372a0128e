package rooms

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"airbridge/sunrise"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/store"
)

// Verb is what a user does with a room.
type Verb string

// The verbs. Create and Reinvite need a new Secret's Lock.
const (
	List     Verb = "list"
	Create   Verb = "create"
	Reinvite Verb = "reinvite"
	Close    Verb = "close"
)

// Order is a user's request.
type Order struct {
	Verb Verb       `json:"verb"`
	Name store.Name `json:"name,omitempty"`
	Lock Lock       `json:"lock,omitzero"`
}

// Outcome is the user's rooms after an order, and the pin for their invites.
type Outcome struct {
	Rooms []Room `json:"rooms"`
	Pin   []byte `json:"pin"`
}

// Manage gives an order on a user's link.
func Manage(ctx context.Context, client *sunrise.Client, order Order) (outcome Outcome, err error) {
	body, err := json.Marshal(order)
	if err == nil {
		body, err = request(ctx, client, serviceManage, body)
	}
	if err == nil && (json.Unmarshal(body, &outcome) != nil || len(outcome.Pin) != len(sunrise.Pin{})) {
		err = fmt.Errorf("%w: its answer is malformed", ErrRefused)
	}
	return outcome, err
}

// request calls one of our services. Sunrise itself would never answer.
func request(ctx context.Context, client *sunrise.Client, service bap.Service, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 15*time.Second, ErrNoRooms)
	defer cancel()
	b, err := client.Request(ctx, service, body)
	if err != nil {
		return nil, err
	}
	return parseResponse(b)
}

// WithOwners returns a realm of users who can also manage rooms of their own.
func (s *Service) WithOwners(users sunrise.Realm) sunrise.Realm { return owners{users, s} }

type owners struct {
	sunrise.Realm
	service *Service
}

func (o owners) Admit(credential string) (sunrise.Guest, error) {
	user, err := o.Realm.Admit(credential)
	if err != nil {
		return nil, err
	}
	return owner{user, o.service}, nil
}

type owner struct {
	sunrise.Guest
	service *Service
}

func (o owner) Attach(link *sunrise.Link) sunrise.Handler {
	return ownerHandler{o.Guest.Attach(link), o, link}
}

// give refuses a user who has been removed, and whose link has yet to be closed. Its rooms have been, so a new one would stay.
func (o owner) give(order Order) (Outcome, error) {
	if o.Withdrawn() {
		return Outcome{}, ErrRefused
	}
	outcome, err := o.service.Obey(o.Name(), order)
	if err == nil && order.Verb == Create && o.Withdrawn() {
		_, err = o.service.Obey(o.Name(), Order{Verb: Close, Name: order.Name})
		return Outcome{}, errors.Join(ErrRefused, err)
	}
	return outcome, err
}

type ownerHandler struct {
	sunrise.Handler
	owner owner
	link  *sunrise.Link
}

func (h ownerHandler) Handle(m bap.Message) bool {
	if m.Service != serviceManage {
		return h.Handler.Handle(m)
	}
	var (
		order   Order
		outcome Outcome
		body    []byte
	)
	err := json.Unmarshal(m.Body, &order)
	if err == nil {
		outcome, err = h.owner.give(order)
	}
	if err == nil {
		body, err = json.Marshal(outcome)
	} else if errors.Is(err, store.ErrStorage) {
		s := h.owner.service
		s.logging.Do(func() { s.config.Log.Error("cannot change the rooms", "user", h.owner.Name(), "error", err) })
	}
	h.link.Send(m.Respond(response(body, err)))
	return true
}

// Obey carries out a user's order. The holders of an invite that it withdraws are put out at once.
func (s *Service) Obey(owner string, order Order) (outcome Outcome, err error) {
	db := s.config.Store
	name, badName := store.ParseName(string(order.Name))
	before, err := db.named(owner, name)
	switch {
	case err != nil, order.Verb == List:
	case badName != nil:
		err = badName
	case order.Verb == Create:
		err = db.Create(owner, name, order.Lock)
	case order.Verb == Reinvite:
		err = db.Relock(owner, name, order.Lock)
	case order.Verb == Close:
		err = db.Delete(owner, name)
	default:
		err = ErrRefused
	}
	if err != nil {
		return outcome, err
	}
	outcome.Pin = s.config.Pin[:]
	outcome.Rooms, err = db.List(owner)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range before {
		if order.Verb != List {
			s.empty(r.lock, errEvicted)
		}
	}
	for i, r := range outcome.Rooms {
		if occupied := s.occupied[r.lock]; occupied != nil {
			outcome.Rooms[i].Sites = len(occupied.sites)
		}
	}
	return outcome, err
}
