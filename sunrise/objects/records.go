package objects

import "airbridge/sunrise/account"

// Anchor returns the image that names the character of the banner.
func Anchor(a account.Account, slot int) []byte {
	m := newImage(AnchorID, a.SOID)
	m.soid(8, a.Characters[slot].SOID)
	return m
}

// Banner returns a character's record in family 0.
func Banner(a account.Account, slot int) []byte {
	c := &a.Characters[slot]
	m, o := newImage(BannerID, c.SOID), outfitOf(a, c)
	m.identity(a, c)
	m[48:].appearance(a, c, &o)
	m[3800:].summary(c, &o)
	m.index(3812, o[emblemSlot].definition)
	m.none(3832, 4)
	m.noHash(3836, 1)
	m.none(3840, 8)
	return m
}

// Roster returns the list of characters.
func Roster(a account.Account) []byte {
	m := newImage(RosterID, a.SOID)
	m[8:].roster(a)
	m.none(1696, 64)
	return m
}

// Record returns a character's record in family 3.
func Record(a account.Account, slot int) []byte {
	c := &a.Characters[slot]
	m, o := newImage(RecordID, c.SOID), outfitOf(a, c)
	m.identity(a, c)
	m[48:].reset(a)
	m[104:].appearance(a, c, &o)
	m[3856:].summary(c, &o)
	m.flag(3896, c.PreviewAvailable)
	return m
}

// Directory returns the head of the social roster.
func Directory(a account.Account) []byte {
	m := newImage(DirectoryID, a.SOID)
	m.soid(8, a.SOID)
	return m
}

// Member returns the account's entry in the social roster.
func Member(a account.Account) []byte {
	m := newImage(MemberID, a.SOID)
	m.none(36, 4)
	if c := a.Selected(); c != nil {
		m.index(36, outfitOf(a, c)[emblemSlot].definition)
	}
	return m
}

func (m image) summary(c *account.Character, o *outfit) {
	_, _, power := o.power()
	m.f32(0, float32(power))
	m.i32(8, power)
	m.none(12, 6)
	m.noHash(24, 1)
	m.u16(28, c.Title)
}

// appearance leaves empty all that needs the game's art, perks and statistics.
func (m image) appearance(a account.Account, c *account.Character, o *outfit) {
	_, _, power := o.power()
	m.i32(0, int32(c.Level))
	m.f32(4, float32(c.Level))
	m.f32(8, float32(power))
	m.f32(12, float32(power))
	for i := range 12 {
		m.none(16+68*i, 1)
		m.noHash(20+68*i, 16)
	}
	m.noHash(832, 32)
	for slot, w := range o {
		gear := m[960+72*slot:]
		gear.soid(0, w.soid)
		gear.index(8, w.definition)
		gear.none(10, 22)
		gear.noHash(32, 1)
		gear.noHash(40, 1)
		for i := range 6 {
			copy(gear[48+4*i:], "\xff\x00\xff\xff")
		}
	}
	for i := range 8 {
		m.none(2400+16*i, 1)
	}
	m.none(2528, 2*96)
	for i := range 128 {
		m.none(2720+8*i, 1)
		m.i32(2724+8*i, -1)
	}
	if power > 0 {
		m[2720] = a.Catalogue.PowerStat
		m.i32(2724, power)
	}
}
