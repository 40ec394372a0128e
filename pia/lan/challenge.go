package lan

import (
	"crypto/rand"
	"errors"
	"net/netip"

	"airbridge/ldn/titles"
	"airbridge/pia"
	"airbridge/pia/packet"
)

// ErrNoMatch is returned for a request that looks for another kind of session.
var ErrNoMatch = errors.New("the session is not what the request looks for")

// BrowsePort returns the UDP port on which a title's hosts are browsed.
func BrowsePort(title titles.Title) uint16 {
	if pia.Dialect(title.Pia).Family.IsPia6() {
		return packet.BrowsePort6
	}
	return packet.BrowsePort5
}

// challengeKey never ends in 0xff: it may end a key parameter, and whether a console carries from there is not known.
func challengeKey() (key [16]byte) {
	rand.Read(key[:])
	key[len(key)-1] &^= 1
	return key
}

// NewRequest returns a request that every session of a title answers. A searcher's counter rises with each.
func NewRequest(title titles.Title, broadcast netip.Addr, counter uint64) *packet.BrowseRequest {
	r := &packet.BrowseRequest{Challenge: &packet.Challenge{Counter: counter, Key: challengeKey()}}
	if BrowsePort(title) == packet.BrowsePort6 {
		r.Challenge.Version, r.Search6 = 3, &packet.Search6{StationLimit: packet.OpenRange}
	} else {
		r.Challenge.Version, r.Search5 = 2, &packet.Search5{MinParticipants: packet.OpenRange, MaxParticipants: packet.OpenRange, ResultSize: 8}
	}
	var secret [packet.SecretSize]byte
	rand.Read(secret[:])
	r.Challenge.Ask(packet.Key(title.GameKey), broadcast, secret)
	return r
}

// Answer sets the Answer of a reply that has its session. It returns ErrNoMatch, or packet.ErrUnverified for
// a request of another game or netmask.
func Answer(reply *packet.BrowseReply, request *packet.BrowseRequest, game packet.Key, broadcast netip.Addr) error {
	matches := request.Search5 != nil && reply.Session5 != nil && request.Search5.Matches(reply.Session5) ||
		request.Search6 != nil && reply.Session6 != nil && request.Search6.Matches(reply.Session6)
	asked := request.Challenge
	switch {
	case !matches:
		return ErrNoMatch
	case asked == nil:
		return packet.ErrUnverified
	}
	reply.Answer = &packet.Challenge{Version: asked.Version, Sequence: asked.Sequence, Counter: asked.Counter, Key: challengeKey()}
	return reply.Answer.Answer(asked, game, broadcast)
}
