package objects

import (
	"slices"

	"airbridge/sunrise/account"
	"airbridge/sunrise/queuez"
	"airbridge/sunrise/ws"
)

// The families of an account.
const (
	BannerFamily    queuez.Type = 0
	SocialFamily    queuez.Type = 2
	RosterFamily    queuez.Type = 3
	AccountFamily   queuez.Type = 4
	OverridesFamily queuez.Type = 5
)

// Families lists those whose root is the account, in the order in which a change is pushed.
var Families = [...]queuez.Type{AccountFamily, BannerFamily, RosterFamily, SocialFamily}

// FamilyOf names a family of the account with a SOID.
func FamilyOf(kind queuez.Type, root ws.SOID) queuez.Family {
	if kind == OverridesFamily {
		root = ws.OverridesSOID
	}
	return queuez.Family{Type: kind, Root: root}
}

// Change is how an account came to be as it is, for the link that made it so.
type Change struct {
	account.Effect
	Before account.Account
	// Moved says that an item went into or out of a slot.
	Moved bool
}

// View returns one of the Families, or an empty view of any other.
func View(a account.Account, family queuez.Type, change Change) *queuez.View {
	v := view{&queuez.View{Family: queuez.Family{Type: family, Root: a.SOID}}}
	switch family {
	case BannerFamily:
		if a.Slot < len(a.Characters) {
			v.add(AnchorID, Anchor(a, a.Slot))
			v.add(BannerID, Banner(a, a.Slot)).Resend = change.Dressed
		}
	case SocialFamily:
		v.add(DirectoryID, Directory(a))
		v.add(MemberID, Member(a))
	case RosterFamily:
		v.add(RosterID, Roster(a)).Resend = change.Moved
		for slot := range a.Characters {
			v.add(RecordID, Record(a, slot)).Resend = change.Dressed && slot == a.Slot
		}
		v.Rank = func(ref queuez.Ref, _ bool) int { return slices.Index([]uint32{RecordID, RosterID}, ref.ID) }
	case AccountFamily:
		v.addAccount(a, change)
	}
	return v.View
}

// OverridesView returns family 5.
func OverridesView(o ws.Overrides) (*queuez.View, error) {
	payload, err := o.Encode()
	return &queuez.View{Family: FamilyOf(OverridesFamily, 0), Entries: []*queuez.Entry{{
		Ref: queuez.Ref{ID: OverridesID, Key: ws.OverridesSOID}, Content: queuez.Content{Encoding: queuez.Packed, Image: payload},
	}}}, err
}

type view struct{ *queuez.View }

func (v view) add(id uint32, m []byte) *queuez.Entry {
	e := &queuez.Entry{Ref: queuez.Ref{ID: id, Key: ws.SOID(le.Uint64(m))}, Content: queuez.Content{Encoding: queuez.Oodle, Image: m}}
	v.Entries = append(v.Entries, e)
	return e
}

// The waves of a snapshot that is split. The game crashes on a row whose item it does not have.
const (
	wavePlugSources = iota
	waveAccount
	waveEquipped
	waveInventory
	waveCharacter
)

func (v view) addAccount(a account.Account, change Change) {
	e := v.add(AccountID, Account(a))
	e.Wave = waveAccount
	showPickups(e, accountChangesAt, change.InProfile)
	if change.Before.State != nil && a.Changing != change.Before.Changing {
		e.Resend, e.From = true, withSelected(e.Image, shownAsSelected(change.Before))
		e.Change = &queuez.Content{Encoding: queuez.Packed, Image: ws.EncodeSelection(shownAsSelected(a))}
	}
	if a.Selected() != nil {
		e := v.add(CharacterID, Character(a, a.Slot))
		e.Wave = waveCharacter
		showPickups(e, characterChangesAt, change.OnCharacter)
	}
	for i := range a.Characters {
		v.addItems(a, &a.Characters[i].Sheet, a.Layout(&a.Characters[i]))
	}
	v.addItems(a, &account.Sheet{}, a.ProfileLayout())
	v.Rank = rankInAccount
}

// addItems defers the images, since there are hundreds, and an action changes one or two.
func (v view) addItems(a account.Account, owner *account.Sheet, layout account.Layout) {
	shown := layout.Shown()
	entries := make([]queuez.Entry, len(shown))
	v.Entries = slices.Grow(v.Entries, len(shown))
	for i, p := range shown {
		e := &entries[i]
		e.Ref, e.Encoding = queuez.Ref{ID: ItemID, Key: p.SOID}, queuez.Oodle
		switch {
		case p.SOID == 0:
			continue
		case p.Item == nil:
			e.Wave = wavePlugSources
		case p.Equipped:
			e.Wave = waveEquipped
		default:
			e.Wave = waveInventory
		}
		queuez.Defer(e, instanceOf(owner, p), func() []byte { return instanceOf(owner, p).image(a.Catalogue) })
		v.Entries = append(v.Entries, e)
	}
}

func showPickups(e *queuez.Entry, at int, serials []int32) {
	if len(serials) > 0 {
		m := image(slices.Clone(e.Image))
		m[at:].changes(serials)
		e.Change = &queuez.Content{Encoding: queuez.Oodle, Image: m}
	}
}

// rankInAccount keeps a link to one character, and has an item arrive before its row and go after it.
func rankInAccount(ref queuez.Ref, deleted bool) int {
	switch {
	case ref.ID == CharacterID && deleted:
		return 0
	case ref.ID == ItemID && !deleted:
		return 1
	case ref.ID == CharacterID:
		return 2
	case ref.ID == ItemID && ref.Key < account.FirstStackSOID:
		return 3
	case ref.ID == AccountID:
		return 4
	}
	return 5
}
