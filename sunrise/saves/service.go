// Package saves is the realm of users with accounts: it serves the ws RPC and the account's queuez families. It has their client too.
//
// An action's route:
//
//	ws.ParseRequest → the account's lock → begin → account.Apply → the pushes are built → commit
//	                → the reply and the pushes, in one write → snapshots for the account's other links
package saves

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"airbridge/sunrise"
	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/store"
)

// Config describes a Service.
type Config struct {
	Dir       store.Dir
	Catalogue *catalogue.Catalogue
	// Cheat serves each account from a copy in memory, made when it is first used. Nothing is saved.
	Cheat bool
	// Log may be nil.
	Log *slog.Logger
}

// maxOpenFiles is how many accounts stay open when they are not in use. Each takes a few hundred kilobytes.
const maxOpenFiles = 32

// Service is a sunrise.Realm.
type Service struct {
	config  Config
	users   *store.Users
	starter *account.State

	mu    sync.Mutex
	saves map[store.Name]*save
	// open holds the saves whose files are open, the longest unused first.
	open []*save
}

// Open opens the users' database, and while that is empty also the account of store.Local. It creates what is missing.
func Open(config Config) (_ *Service, err error) {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	s := &Service{config: config, saves: map[store.Name]*save{}}
	if s.starter, err = account.New(config.Catalogue); err != nil {
		return nil, err
	}
	if s.users, err = store.OpenUsers(config.Dir.Users()); err != nil {
		return nil, err
	}
	empty, err := s.users.Empty()
	if empty {
		_, err = guest{s, store.Local, ""}.Entitlements()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Users returns the users' database.
func (s *Service) Users() *store.Users { return s.users }

// Close closes every file. The server must have stopped.
func (s *Service) Close() error {
	err := s.users.Close()
	for _, v := range s.saves {
		err = errors.Join(err, v.close())
	}
	return err
}

// Admit takes a user's credential. With none it gives store.Local, but only while there is no user.
func (s *Service) Admit(credential string) (sunrise.Guest, error) {
	if credential == "" {
		if empty, err := s.users.Empty(); !empty {
			return nil, cmp.Or(err, sunrise.ErrDenied)
		}
		return guest{s, store.Local, ""}, nil
	}
	name, err := s.users.Authenticate(credential)
	if errors.Is(err, store.ErrNoUser) {
		return nil, sunrise.ErrDenied
	} else if err != nil {
		return nil, err
	}
	return guest{s, name, credential}, nil
}

func (s *Service) saveOf(name store.Name) *save {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.saves[name] == nil {
		s.saves[name] = &save{service: s, name: name, logging: rate.Sometimes{First: 10, Interval: time.Second}}
	}
	return s.saves[name]
}

// used notes that a save's file is open, and closes those that have been unused the longest.
func (s *Service) used(v *save) {
	var idle []*save
	s.mu.Lock()
	s.open = append(slices.DeleteFunc(s.open, func(other *save) bool { return other == v }), v)
	excess := len(s.open) - maxOpenFiles
	s.open = slices.DeleteFunc(s.open, func(other *save) bool {
		free := len(idle) < excess && other.mu.TryLock()
		if free {
			idle = append(idle, other)
		}
		return free
	})
	s.mu.Unlock()
	for _, other := range idle {
		other.report(other.close())
		other.mu.Unlock()
	}
}

// guest is a user that has signed on. Its name alone decides which account it reaches.
type guest struct {
	service    *Service
	name       store.Name
	credential string
}

func (g guest) Name() string { return string(g.name) }

func (g guest) Entitlements() ([]uint64, error) {
	v := g.service.saveOf(g.name)
	v.mu.Lock()
	defer v.mu.Unlock()
	a, err := v.read()
	if err != nil {
		return nil, err
	}
	return a.EntitlementIDs(), nil
}

// Withdrawn gives the user the benefit of a database that cannot be read just now.
func (g guest) Withdrawn() bool {
	_, err := g.service.Admit(g.credential)
	return errors.Is(err, sunrise.ErrDenied)
}

func (g guest) Attach(link *sunrise.Link) sunrise.Handler {
	return g.service.saveOf(g.name).attach(link)
}
