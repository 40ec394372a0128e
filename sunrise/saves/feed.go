package saves

import (
	"slices"

	"airbridge/sunrise/account"
	"airbridge/sunrise/bap"
	"airbridge/sunrise/objects"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/ws"
)

// feed is what one link has been sent.
type feed struct {
	queuez.Publisher
	// root is the account's SOID as the link knows it.
	root      ws.SOID
	overrides ws.Overrides
}

func (f *feed) family(kind queuez.Type) queuez.Family { return objects.FamilyOf(kind, f.root) }

func (f *feed) live(kind queuez.Type) bool {
	_, live := f.Version(f.family(kind))
	return live
}

// views builds each family when it is first asked for.
type views func(queuez.Type) *queuez.View

func plainViews(a account.Account) views { return changeViews(a, objects.Change{}) }

func changeViews(a account.Account, change objects.Change) views {
	var built [objects.AccountFamily + 1]*queuez.View
	return func(kind queuez.Type) *queuez.View {
		if built[kind] == nil {
			built[kind] = objects.View(a, kind, change)
		}
		return built[kind]
	}
}

// draft is pushes that may yet be thrown away, and the feed as they would leave it.
type draft struct {
	feed
	handler *handler
	account account.Account
	view    views
	pushes  [][]byte
	// err is the first failure to build one.
	err error
}

func (h *handler) draft(a account.Account, v views) *draft {
	return &draft{feed: feed{h.feed.Clone(), h.feed.root, h.feed.overrides}, handler: h, account: a, view: v}
}

func (d *draft) add(notifications [][]byte, err error) {
	if d.pushes = append(d.pushes, notifications...); d.err == nil {
		d.err = err
	}
}

// send writes any response and the pushes at once.
func (d *draft) send(response ...bap.Message) {
	for _, body := range d.pushes {
		response = append(response, bap.Message{Service: bap.Notification, Body: body})
	}
	d.handler.feed = d.feed
	d.handler.link.Send(response...)
}

// subscribe adds a snapshot. It is empty, and nothing follows it, for a family that is unknown or is not this account's.
func (d *draft) subscribe(f queuez.Family) {
	switch {
	case f.Type == objects.OverridesFamily && (f.Root == ws.OverridesSOID || f.Root == d.root):
		d.addOverrides()
	case f.Root == d.root && slices.Contains(objects.Families[:], f.Type):
		if f.Type == objects.RosterFamily {
			d.Forget(f)
		}
		d.add(d.Snapshot(d.view(f.Type)))
	default:
		d.addEmpty(f)
	}
}

func (d *draft) addEmpty(f queuez.Family) {
	d.add(d.Snapshot(&queuez.View{Family: f}))
	d.Forget(f)
}

func (d *draft) addOverrides() {
	d.overrides = d.handler.save.overrides(d.account)
	view, err := objects.OverridesView(d.overrides)
	if d.add(nil, err); err == nil {
		d.add(d.Snapshot(view))
	}
}

// method is a Publisher's way to send a view.
type method func(*queuez.View) ([][]byte, error)

// update brings each live family up to date. If the account has a new SOID, the family is emptied, and starts again under that.
func (d *draft) update(choose func(*queuez.View) method) {
	for _, kind := range objects.Families {
		switch {
		case !d.live(kind):
		case d.root != d.account.SOID:
			d.addEmpty(d.family(kind))
			d.add(d.Snapshot(d.view(kind)))
		default:
			d.add(choose(d.view(kind))(d.view(kind)))
		}
	}
	d.root = d.account.SOID
	if d.live(objects.OverridesFamily) &&
		(!slices.Equal(d.overrides.Flags, d.account.FlagOverrides) || !slices.Equal(d.overrides.Values, d.account.ValueOverrides)) {
		d.addOverrides()
	}
}

// lead is for the link that made a change.
func (d *draft) lead(opcode ws.Opcode, sessionChanged bool) {
	d.update(func(v *queuez.View) method {
		switch {
		case v.Type == objects.AccountFamily && opcode == ws.OpClaimRecord:
			return d.Snapshot
		case v.Type == objects.BannerFamily && opcode == ws.OpPick && sessionChanged:
			return d.Replace
		}
		return d.Changes
	})
}

// follow is for a link that did not.
func (d *draft) follow() {
	d.update(func(v *queuez.View) method {
		if v.Type == objects.AccountFamily && !d.Holds(v) {
			return d.Snapshot
		}
		return d.Changes
	})
}
