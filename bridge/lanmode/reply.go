package lanmode

import (
	"cmp"

	"airbridge/ldn"
	"airbridge/pia/lan"
	"airbridge/pia/packet"
)

// session returns the network as a host in LAN mode would describe it.
func (h *lanHost) session() *packet.Session5 {
	n, profile, host := h.table.Seating(), h.medium.config.Title.Pia, h.idOf(h.host, wired)
	mode := profile.Mode(n.ID.Scene)
	s := &packet.Session5{
		GameMode: uint32(n.ID.Scene), NetworkID: h.networkIDs[wired], Attributes: h.attributes,
		Participants: uint16(len(n.Members)), MaxParticipants: cmp.Or(uint16(mode.Seats), uint16(n.Limit)),
		SystemVersion: profile.LANVersion, AppVersion: uint8(n.Host().AppVersion), Opened: n.Policy != ldn.Closed && !h.leaving,
		Host: h.host.lan, HostIDs: packet.StationIDs{Constant: host.Constant, ServiceVariable: h.networkIDs[wired]}, HostVariableID: host.Variable,
		KeyParameter: h.keyParameter,
	}
	if n.IsFull() && s.Participants < s.MaxParticipants {
		s.Opened = false
	}
	if !mode.NoData {
		_, s.AppData, _ = packet.ParseAppHeader5(n.AppData) // A host that spoils its header has no data to give.
	}
	for _, station := range h.stations {
		s.Stations = append(s.Stations, lan.Player(station.member.Name, h.idOf(station, wired).Constant, station == h.host))
	}
	return s
}

// reply returns nil for a browse request that gets none.
func (h *lanHost) reply(request *packet.BrowseRequest) []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended.Err() != nil || request.Search5 == nil {
		return nil
	}
	s, title := h.session(), h.medium.config.Title
	if title.Pia.Mode(uint16(s.GameMode)).Attributes && len(h.at(wired)) == 0 {
		adoptAttributes(s, request.Search5)
	}
	key := packet.Key(title.GameKey)
	reply := lan.Reply(s, request, key, h.medium.subnet.Broadcast())
	if reply == nil {
		return nil
	}
	if h.attributes = s.Attributes; h.keys[wired] == nil {
		h.keyParameter, h.keys[wired] = s.KeyParameter, packet.DeriveLANSession(key, s.KeyParameter)
	}
	return reply
}

// adoptAttributes gives a session the attributes that a searcher asks for, as an advertisement has none to compare.
func adoptAttributes(s *packet.Session5, search *packet.Search5) {
	for i := range s.Attributes {
		switch list := search.List(i); {
		case search.Flags&(packet.SearchAttribute<<i) == 0:
		case search.UseRange[i]:
			s.Attributes[i] = search.RangeMin[i]
		case len(list) > 0:
			s.Attributes[i] = list[0]
		}
	}
}
