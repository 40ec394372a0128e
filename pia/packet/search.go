package packet

import (
	"encoding/binary"
	"slices"
)

const (
	search5Size = 0x23a
	search6Size = 14
)

// Range is inclusive. A bound of 0xffff is open.
type Range struct{ Max, Min uint16 }

// Search5 is what a Pia 5 game looks for, laid out as on the wire.
type Search5 struct {
	MinParticipants, MaxParticipants Range
	// Games go by these two, whatever the flags say.
	OpenedOnly, VacantOnly   bool
	ResultOffset, ResultSize uint32
	GameMode, SessionType    uint32
	// Each of six attributes has a list, of which Counts says how much is used, or else a range.
	Lists              [6][20]uint32
	Counts             [6]uint8
	RangeMin, RangeMax [6]uint32
	UseRange           [6]bool
	// Flags enables the two ranges (1, 2), the game mode (0x10), the session type (0x20) and the attributes (0x40 up).
	Flags uint32
}

// List returns the values that an attribute may have.
func (s *Search5) List(attribute int) []uint32 {
	return s.Lists[attribute][:min(int(s.Counts[attribute]), len(s.Lists[attribute]))]
}

// Neither direction can fail: the struct has a fixed size, which the caller has checked.
func parseSearch5(b []byte) *Search5 {
	s := new(Search5)
	_, _ = binary.Decode(b, be, s)
	return s
}

func (s *Search5) block() []byte {
	b, _ := binary.Append(nil, be, s)
	return b
}

// Search6 is what a Pia 6 game looks for.
type Search6 struct {
	MatchmakeKey uint64
	StationLimit Range
	// Flags enables the key, the limit, "opened only" and "vacant only": from bit 0, or from bit 1 since Pia 6.29.
	Flags uint16
	// TitleID is there from Pia 6.23.
	TitleID    uint64
	HasTitleID bool
}

func parseSearch6(b []byte) *Search6 {
	s := &Search6{MatchmakeKey: be.Uint64(b), StationLimit: Range{be.Uint16(b[8:]), be.Uint16(b[10:])}, Flags: be.Uint16(b[12:])}
	if len(b) > search6Size {
		s.TitleID, s.HasTitleID = be.Uint64(b[search6Size:]), true
	}
	return s
}

func (s *Search6) block() []byte {
	b := be.AppendUint16(be.AppendUint16(be.AppendUint16(be.AppendUint64(nil, s.MatchmakeKey), s.StationLimit.Max), s.StationLimit.Min), s.Flags)
	if s.HasTitleID {
		b = be.AppendUint64(b, s.TitleID)
	}
	return b
}

// The flags of a Search5. Each attribute has the next bit after the one before.
const (
	SearchMinParticipants = 0x01
	SearchMaxParticipants = 0x02
	SearchGameMode        = 0x10
	SearchSessionType     = 0x20
	SearchAttribute       = 0x40
)

// OpenRange holds every number.
var OpenRange = Range{0xffff, 0xffff}

func (r Range) holds(n uint16) bool { return n <= r.Max && (n >= r.Min || r.Min == OpenRange.Min) }

// Matches reports whether a host answers the search with a session.
func (s *Search5) Matches(session *Session5) bool {
	unless := func(flag uint32, holds bool) bool { return s.Flags&flag == 0 || holds }
	for i, value := range session.Attributes {
		holds := slices.Contains(s.List(i), value)
		if s.UseRange[i] {
			holds = s.RangeMin[i] <= value && value <= s.RangeMax[i]
		}
		if !unless(SearchAttribute<<i, holds) {
			return false
		}
	}
	return unless(SearchMinParticipants, s.MinParticipants.holds(session.MinParticipants)) &&
		unless(SearchMaxParticipants, s.MaxParticipants.holds(session.MaxParticipants)) &&
		unless(SearchGameMode, s.GameMode == session.GameMode) && unless(SearchSessionType, s.SessionType == uint32(session.SessionType)) &&
		(!s.OpenedOnly || session.Opened) && (!s.VacantOnly || session.Participants < session.MaxParticipants)
}

// Matches reports whether a host answers the search with a session. A search with a title id is taken to be of Pia 6.29
// or later, as no title is known to have one before.
func (s *Search6) Matches(session *Session6) bool {
	flags := s.Flags >> flag(s.HasTitleID)
	for i, holds := range []bool{
		s.MatchmakeKey == session.MatchmakeKey, s.StationLimit.holds(session.StationLimit), session.Opened, session.Stations < session.StationLimit,
	} {
		if flags>>i&1 != 0 && !holds {
			return false
		}
	}
	return true
}
