package objects

import (
	"slices"

	"airbridge/sunrise/account"
	"airbridge/sunrise/catalogue"
	"airbridge/sunrise/settings"
	"airbridge/sunrise/ws"
)

// Offsets that more than one function needs.
const (
	selectedAt         = 1832
	accountChangesAt   = 27000
	characterChangesAt = 11260
)

// shownAsSelected is 0 while the player chooses a character.
func shownAsSelected(a account.Account) ws.SOID {
	if c := a.Selected(); c != nil && !a.Changing {
		return c.SOID
	}
	return 0
}

func withSelected(accountImage []byte, character ws.SOID) []byte {
	m := image(slices.Clone(accountImage))
	m.soid(selectedAt, character)
	return m
}

// Account returns the account's image.
func Account(a account.Account) []byte {
	m := newImage(AccountID, a.SOID)
	m[136:].roster(a)
	m.soid(selectedAt, shownAsSelected(a))
	for i := range 128 {
		m.soid(1864+8*i, 0x7FFFFFFF)
	}
	m.none(2888, 52)
	m.flag(2960, a.ProfileSetupDone)
	m.settings(&a.Settings)
	shown := a.ProfileLayout().Shown()
	m.i32(4360, int32(len(shown)))
	m[4368:].rows(catalogue.ProfileRows, shown, m[3976:])
	m[26808:].rows(6, nil, nil)
	m[27708:].progressions(a, account.WholeAccount, catalogue.AccountProgress, a.Catalogue.Progressions.Account)
	m[29740:].bank(a, account.WholeAccount, catalogue.AccountFlags)
	m[42040:].bank(a, account.WholeAccount, catalogue.AccountValues)
	for slot := range a.Characters {
		m[66840+1280*slot:].bank(a, slot, catalogue.RosterFlags)
	}
	m[74384:].bank(a, account.WholeAccount, catalogue.ProfileFlags)
	return m
}

func (m image) settings(v *settings.Values) {
	m.i32(2964, 1)
	m.i32(3648, 1)
	m[3652] = byte(v.Of[settings.VoiceChat])
	for i, s := range settings.Kept() {
		switch s.Form {
		case settings.Float:
			m.f32(s.Offset, float32(v.Of[i]))
		case settings.Int:
			m.i32(s.Offset, int32(v.Of[i]))
		default:
			m[s.Offset] = byte(int32(v.Of[i]))
		}
	}
	for action, binding := range v.Bindings {
		le.PutUint32(m[3664+4*action:], binding.Word())
	}
}

// Character returns the image of the character in a slot.
func Character(a account.Account, slot int) []byte {
	c := &a.Characters[slot]
	m := newImage(CharacterID, c.SOID)
	m.identity(a, c)
	shown := a.Layout(c).Shown()
	m[56:].rows(catalogue.CharacterRows, shown, m[15148:])
	for _, p := range shown {
		m.i32(48, int32(p.Row+1))
		m.i32(15192+4*p.Row, 1)
	}
	m.equipment(a, c)
	m.u16(11992, c.Title)
	m.none(12044, 16)
	m.i32(15144, int32(c.LastOrbited))
	for i := range 3 {
		m.flag(17384+i, c.PreviewAvailable)
	}
	m[17392:].progressions(a, slot, catalogue.CharacterProgress, a.Catalogue.Progressions.Character)
	m[19424:].reset(a)
	for i := range 64 {
		m.none(19488+200*i, 2)
	}
	m[37704:].bank(a, slot, catalogue.CharacterFlags)
	m[41800:].bank(a, slot, catalogue.CharacterValues)
	m.none(45892, 4) // The activity that follows is 0, in orbit: nothing here starts one.
	return m
}

func (m image) equipment(a account.Account, c *account.Character) {
	own := outfitOf(a, c)
	for slot, w := range own {
		m.soid(11456+8*slot, w.soid)
		for _, at := range []int{11616, 11776} {
			m.index(at+8*slot, w.definition)
			m.i32(at+8*slot+4, w.score)
		}
	}
	// In the slots that it fills, a character counts the best that any of the three wears.
	for i := range a.Characters {
		for slot, other := range outfitOf(a, &a.Characters[i]) {
			if own[slot].definition != nil {
				own[slot].score = max(own[slot].score, other.score)
			}
		}
	}
	count, total, mean := own.power()
	m.i32(11936, count)
	m.i32(11940, total)
	m.i32(11944, mean)
	m.f32(11948, float32(total)/float32(max(count, 1)))
}
