package packet

import (
	"encoding/json"
	"errors"
	"net/netip"
	"testing"

	"airbridge/radio/testvec"
)

type searchFields struct {
	Min       Range `json:"min_participants"`
	Max       Range `json:"max_participants"`
	Stations  Range `json:"max_stations"`
	Flags     uint32
	Opened    uint8          `json:"opened_only"`
	Vacant    uint8          `json:"vacant_only"`
	Offset    uint32         `json:"result_offset"`
	Size      uint32         `json:"result_size"`
	Mode      uint32         `json:"game_mode"`
	Type      uint32         `json:"session_type"`
	Lists     [6][]uint32    `json:"attribute_lists"`
	UseRange  [6]uint8       `json:"attribute_range_used"`
	Matchmake testvec.Number `json:"matchmake_key"`
	Title     testvec.Number `json:"title_id"`
}

func searchFieldsOf(r BrowseRequest) searchFields {
	if s := r.Search6; s != nil {
		return searchFields{Stations: s.StationLimit, Flags: uint32(s.Flags), Matchmake: testvec.Number(s.MatchmakeKey), Title: testvec.Number(s.TitleID)}
	}
	s := r.Search5
	f := searchFields{
		Min: s.MinParticipants, Max: s.MaxParticipants, Flags: s.Flags, Opened: flag(s.OpenedOnly), Vacant: flag(s.VacantOnly),
		Offset: s.ResultOffset, Size: s.ResultSize, Mode: s.GameMode, Type: s.SessionType,
	}
	for i := range f.Lists {
		f.Lists[i], f.UseRange[i] = s.List(i), flag(s.UseRange[i])
	}
	return f
}

type stationFields struct {
	Role, Encoding uint8
	Name           string
	Constant       testvec.Number `json:"constant_id"`
}

// sessionFields has what both families describe alike, and what one alone does.
type sessionFields struct {
	Mode          uint32 `json:"game_mode"`
	Attributes    [6]uint32
	Participants  uint16
	Min           uint16      `json:"min_participants"`
	Max           uint16      `json:"max_participants"`
	MaxStations   uint16      `json:"max_stations"`
	SystemVersion uint8       `json:"system_version"`
	AppVersion    uint16      `json:"application_version"`
	Type          uint16      `json:"session_type"`
	AppData       testvec.Hex `json:"application_data"`
	Opened        uint8
	IP            netip.Addr     `json:"host_ip"`
	Port          uint16         `json:"host_port"`
	HostName      string         `json:"host_name"`
	Constant      testvec.Number `json:"host_constant_id"`
	Variable      uint32         `json:"host_variable_id"`
	Service       uint32         `json:"host_service_variable_id"`
	Matchmake     testvec.Number `json:"matchmake_key"`
	KeyParam      testvec.Hex    `json:"key_param"`
}

func checkSession(t *testing.T, text json.RawMessage, r BrowseReply) {
	if s := r.Session6; s != nil {
		type fields struct {
			sessionFields
			NetworkID testvec.Number `json:"network_id"`
			Stations  uint16
		}
		var want fields
		check(t, json.Unmarshal(text, &want))
		same(t, want.sessionFields, sessionFields{
			MaxStations: s.StationLimit, SystemVersion: s.Header.SystemVersion, AppVersion: s.Header.AppVersion, AppData: s.AppData, Opened: flag(s.Opened),
			IP: s.Host.Addr(), Port: s.Host.Port(), HostName: s.Header.Name.String(), Matchmake: testvec.Number(s.MatchmakeKey), KeyParam: s.KeyParameter[:],
		})
		same(t, []uint64{uint64(want.NetworkID), uint64(want.Stations)}, []uint64{s.NetworkID, uint64(s.Stations)})
		return
	}
	var want struct {
		sessionFields
		NetworkID uint32 `json:"network_id"`
		Stations  []stationFields
	}
	check(t, json.Unmarshal(text, &want))
	s := r.Session5
	same(t, want.sessionFields, sessionFields{
		Mode: s.GameMode, Attributes: s.Attributes, Participants: s.Participants, Min: s.MinParticipants, Max: s.MaxParticipants,
		SystemVersion: s.SystemVersion, AppVersion: uint16(s.AppVersion), Type: s.SessionType, AppData: s.AppData, Opened: flag(s.Opened),
		IP: s.Host.Addr(), Port: s.Host.Port(), Constant: testvec.Number(s.HostIDs.Constant), Variable: s.HostVariableID,
		Service: s.HostIDs.ServiceVariable, KeyParam: s.KeyParameter[:],
	})
	var stations []stationFields
	for _, station := range s.Stations {
		stations = append(stations, stationFields{station.Role, station.Name.Encoding, station.Name.String(), testvec.Number(station.ConstantID)})
	}
	same(t, want.Stations, stations)
	same(t, want.NetworkID, s.NetworkID)
}

type challengeFields struct {
	Version, Enabled uint8
	Counter          uint64
	Key, Plaintext   testvec.Hex
}

func (f challengeFields) blank() *Challenge {
	return &Challenge{Version: f.Version, Counter: f.Counter, Key: [16]byte(f.Key)}
}

func TestBrowseVectors(t *testing.T) {
	type vector struct {
		Name           string
		GameKey        testvec.Hex `json:"game_key"`
		Broadcast      netip.Addr
		Request, Reply testvec.Hex
		Expect         struct {
			Criteria            searchFields
			Challenge, Response challengeFields
			Session             json.RawMessage
			Proof               testvec.Hex
			SessionKey          testvec.Hex `json:"session_key"`
		}
	}
	testvec.Each(t, testvec.Load[[]vector](t, testvec.Path(t, "pia-wire/browse.json")), func(v vector) string { return v.Name }, func(t *testing.T, v vector) {
		game, want := Key(v.GameKey), v.Expect
		request, err := ParseBrowseRequest(v.Request)
		if v.Request != nil {
			check(t, err)
			same(t, want.Criteria, searchFieldsOf(request))
			same(t, v.Request, request.Append(nil))
			secret, err := request.Challenge.Secret(game, v.Broadcast)
			check(t, err)
			same(t, want.Challenge.Plaintext, secret)
			same(t, Key(want.Proof), game.hmac(secret))
			ours := want.Challenge.blank()
			ours.Ask(game, v.Broadcast, [SecretSize]byte(secret))
			same(t, request.Challenge, ours)
		}
		if v.Reply == nil {
			check(t, err)
			return
		}
		reply, err := ParseBrowseReply(v.Reply)
		check(t, err)
		checkSession(t, want.Session, reply)
		same(t, v.Reply, reply.Append(nil))
		same(t, Key(want.SessionKey), game.LANKey(reply.KeyParameter()))
		same(t, want.Response, challengeFields{reply.Answer.Version, flag(reply.Answer.Enabled), reply.Answer.Counter, reply.Answer.Key[:], nil})
		if v.Request != nil {
			ours := want.Response.blank()
			check(t, errors.Join(reply.Answer.Verify(request.Challenge, game, v.Broadcast), ours.Answer(request.Challenge, game, v.Broadcast)))
			same(t, reply.Answer, ours)
		}
	})
}

func TestCriteriaVectors(t *testing.T) {
	type vector struct {
		Name     string
		Criteria testvec.Hex
		Expect   searchFields
	}
	testvec.Each(t, testvec.Load[[]vector](t, testvec.Path(t, "pia-wire/criteria.json")), func(v vector) string { return v.Name }, func(t *testing.T, v vector) {
		request, err := ParseBrowseRequest(appendBlock(nil, requestType, v.Criteria))
		check(t, err)
		same(t, v.Expect, searchFieldsOf(request))
	})
}

func TestOnlyTheRightAnswerVerifies(t *testing.T) {
	game, broadcast := Key{1}, netip.MustParseAddr("10.13.255.255")
	request, other, answer := &Challenge{Version: 4, Key: [16]byte{2}}, &Challenge{Version: 4, Key: [16]byte{2}}, &Challenge{Version: 4, Key: [16]byte{3}}
	request.Ask(game, broadcast, [SecretSize]byte{4})
	other.Ask(game, broadcast, [SecretSize]byte{5})
	check(t, errors.Join(answer.Answer(request, game, broadcast), answer.Verify(request, game, broadcast)))
	same(t, KeyParameter{0: 3, 16: 2}, answer.KeyParameter(request))
	for i, err := range []error{
		answer.Verify(other, game, broadcast), answer.Verify(request, Key{}, broadcast), answer.Verify(request, game, netip.MustParseAddr("10.13.0.255")),
	} {
		if !errors.Is(err, ErrUnverified) {
			t.Errorf("%d: %v", i, err)
		}
	}
}

func FuzzBrowse(f *testing.F) {
	challenge, answer := &Challenge{Version: 4, Data: make([]byte, SecretSize)}, &Challenge{Version: 2, Data: make([]byte, proofSize)}
	f.Add((&BrowseRequest{Search5: new(Search5)}).Append(nil))
	f.Add((&BrowseRequest{Search6: &Search6{HasTitleID: true}, Challenge: challenge}).Append(nil))
	f.Add((&BrowseReply{Session6: new(Session6), Answer: answer}).Append(nil))
	for era := range Era(len(eras)) {
		f.Add((&BrowseReply{Session5: &Session5{Era: era, Stations: []Station{{Role: 1}}}, Answer: answer}).Append(nil))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		if request, err := ParseBrowseRequest(b); err == nil {
			again, _ := ParseBrowseRequest(request.Append(nil))
			same(t, request, again)
		}
		if reply, err := ParseBrowseReply(b); err == nil {
			again, _ := ParseBrowseReply(reply.Append(nil))
			same(t, reply, again)
		}
	})
}
