package saves

import (
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"airbridge/sunrise"
	"airbridge/sunrise/account"
	"airbridge/sunrise/store"
	"airbridge/sunrise/ws"
)

// save is one user's account while the server runs. Its lock covers its handlers too, and is held for a whole request.
type save struct {
	service *Service
	name    store.Name

	mu sync.Mutex
	// file is nil while the account is not in use.
	file     *store.Account
	session  account.Session
	clock    uint64
	handlers []*handler
	// checked says that the account has been compared with the catalogue.
	checked bool
	// logging keeps a user from filling the log while the account fails.
	logging rate.Sometimes
}

func (v *save) attach(link *sunrise.Link) *handler {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.handlers) == 0 {
		v.session.SignIn = time.Now().Unix()
	}
	h := &handler{save: v, link: link}
	v.handlers = append(v.handlers, h)
	return h
}

func (v *save) open() error {
	config := v.service.config
	if v.file == nil {
		file, err := store.OpenAccount(config.Dir.Account(v.name), v.service.starter)
		if err == nil && config.Cheat {
			err = file.IntoMemory()
		}
		if err != nil {
			return err
		}
		v.file = file
	}
	if !config.Cheat { // A copy in memory is all that there is of its changes.
		v.service.used(v)
	}
	return nil
}

func (v *save) close() (err error) {
	if v.file != nil {
		err, v.file = v.file.Close(), nil
	}
	return err
}

func (v *save) account(state *account.State) account.Account {
	return account.Account{State: state, Session: v.session, Catalogue: v.service.config.Catalogue}
}

func (v *save) read() (account.Account, error) {
	if err := v.open(); err != nil {
		return account.Account{}, err
	}
	state, err := v.file.State()
	if err != nil {
		return account.Account{}, err
	}
	a := v.account(state)
	if !v.checked {
		v.checked = true
		if hidden := a.Hidden(); len(hidden) > 0 {
			v.service.config.Log.Warn("the catalogue lacks some items, or room for them; they are kept, but not sent", "user", v.name, "hashes", hidden)
		}
	}
	return a, nil
}

// update stores what a function makes of the account. After an error nothing has changed.
func (v *save) update(change func(before account.Account) (account.Account, error)) (after account.Account, err error) {
	if err := v.open(); err != nil {
		return after, err
	}
	err = v.file.Update(func(state *account.State) (_ *account.State, err error) {
		after, err = change(v.account(state))
		return after.State, err
	})
	if err == nil {
		v.session = after.Session
	}
	return after, err
}

// overrides returns the object of family 5, with a clock that is newer than any before it.
func (v *save) overrides(a account.Account) ws.Overrides {
	v.clock = max(uint64(time.Now().Unix()), v.clock+1)
	return ws.Overrides{Clock: v.clock, Flags: a.FlagOverrides, Values: a.ValueOverrides}
}

// report logs a failure that is not the client's doing.
func (v *save) report(err error) {
	if err != nil && !errors.Is(err, account.ErrRefused) {
		v.logging.Do(func() { v.service.config.Log.Error("request failed", "user", v.name, "error", err) })
	}
}

// tellOthers brings every link but one up to date.
func (v *save) tellOthers(actor *handler, a account.Account) {
	views := plainViews(a)
	for _, h := range slices.DeleteFunc(slices.Clone(v.handlers), func(h *handler) bool { return h == actor }) {
		d := h.draft(a, views)
		if d.follow(); d.err != nil {
			h.link.Close(d.err)
		} else {
			d.send()
		}
	}
}
