// Package rooms lets the holders of an invite meet: it tells each site of the others, passes their signals on, and
// gives each a place at the relay. It knows nothing of what they say. It has the client too.
//
//	invite → credential → SignOn → enter → subscribe → the family of sites, signals, datagrams
package rooms

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"airbridge/sunrise"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/relay"
)

var errEvicted = errors.New("the room's invite was withdrawn")

// Config describes a Service.
type Config struct {
	Store *Store
	Relay *relay.Relay
	// Pin is the server's, for invites.
	Pin sunrise.Pin
	// Log may be nil.
	Log *slog.Logger
}

// Service is the sunrise.Realm of those who hold an invite.
type Service struct {
	config Config
	// logging keeps users from filling the log while the disk fails.
	logging rate.Sometimes

	mu sync.Mutex
	// occupied are the rooms that have a site.
	occupied map[Lock]*room
}

// New returns a Service. Close it once its server has stopped.
func New(config Config) *Service {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	return &Service{config: config, logging: rate.Sometimes{First: 10, Interval: time.Second}, occupied: map[Lock]*room{}}
}

// Close puts every site out.
func (s *Service) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for lock := range s.occupied {
		s.empty(lock, errors.New("the server is stopping"))
	}
}

// Occupancy returns how many rooms have a site, and how many sites there are.
func (s *Service) Occupancy() (rooms, sites int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.occupied {
		sites += len(r.sites)
	}
	return len(s.occupied), sites
}

// Admit implements sunrise.Realm.
func (s *Service) Admit(credential string) (sunrise.Guest, error) {
	if !strings.HasPrefix(credential, credentialPrefix) {
		return nil, sunrise.ErrDenied
	}
	lock := lockOf(credential)
	if known, err := s.config.Store.has(lock); !known {
		return nil, cmp.Or(err, sunrise.ErrDenied)
	}
	return invited{s, lock}, nil
}

// invited is any holder of one invite.
type invited struct {
	service *Service
	lock    Lock
}

// root is the room's id, which changes with its invite.
func (g invited) root() queuez.SOID { return queuez.SOID(binary.BigEndian.Uint64(g.lock[:])) }

func (g invited) Name() string { return fmt.Sprint("room:", g.root()) }

func (g invited) Entitlements() ([]uint64, error) { return nil, nil }

// Withdrawn gives the room the benefit of a database that cannot be read just now.
func (g invited) Withdrawn() bool {
	known, err := g.service.config.Store.has(g.lock)
	if known || err != nil {
		return false
	}
	g.service.mu.Lock()
	defer g.service.mu.Unlock()
	g.service.empty(g.lock, errEvicted)
	return true
}

func (g invited) Attach(link *sunrise.Link) sunrise.Handler {
	link.SetPace(relay.Rate)
	return &visit{invited: g, link: link}
}

// empty puts all the sites of a room out. The caller holds mu.
func (s *Service) empty(lock Lock, reason error) {
	for r := s.occupied[lock]; r != nil && len(r.sites) > 0; {
		s.remove(r.sites[0], reason)
	}
}
