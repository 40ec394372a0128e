package packet

import (
	"errors"
	"fmt"
)

// The UDP ports on which games in LAN mode browse for sessions.
const (
	BrowsePort5 = 30000
	BrowsePort6 = 35000
)

// ErrNotBrowse is returned for a datagram that is not a browse request or reply.
var ErrNotBrowse = errors.New("not a Pia browse message")

var errBrowse = fmt.Errorf("%w: a browse message of an unknown size", ErrMalformed)

const (
	requestType = 0
	replyType   = 1
)

// BrowseRequest asks a subnet for sessions. It has one kind of search.
type BrowseRequest struct {
	Search5 *Search5
	Search6 *Search6
	// Challenge is nil before Pia 5.7.
	Challenge *Challenge
}

// BrowseReply describes a session. It has one kind of description.
type BrowseReply struct {
	Session5 *Session5
	Session6 *Session6
	Answer   *Challenge
}

// cutBlock splits a browse message into its block and what follows.
func cutBlock(b []byte, kind byte) (block, rest []byte, err error) {
	if len(b) < 5 || b[0] != kind || uint64(be.Uint32(b[1:])) > uint64(len(b)-5) {
		return nil, nil, ErrNotBrowse
	}
	end := 5 + int(be.Uint32(b[1:]))
	return b[5:end], b[end:], nil
}

func appendBlock(b []byte, kind byte, block []byte) []byte {
	return append(be.AppendUint32(append(b, kind), uint32(len(block))), block...)
}

// ParseBrowseRequest reads a UDP payload.
func ParseBrowseRequest(b []byte) (r BrowseRequest, err error) {
	block, rest, err := cutBlock(b, requestType)
	switch {
	case err != nil:
		return r, err
	case len(block) == search5Size:
		r.Search5 = parseSearch5(block)
	case len(block) == search6Size, len(block) == search6Size+8:
		r.Search6 = parseSearch6(block)
	default:
		return r, errBrowse
	}
	r.Challenge, err = parseChallenge(rest, SecretSize)
	return r, err
}

// Append adds the request to b.
func (r *BrowseRequest) Append(b []byte) []byte {
	if r.Search5 != nil {
		return r.Challenge.append(appendBlock(b, requestType, r.Search5.block()))
	}
	return r.Challenge.append(appendBlock(b, requestType, r.Search6.block()))
}

// ParseBrowseReply reads a UDP payload.
func ParseBrowseReply(b []byte) (r BrowseReply, err error) {
	block, rest, err := cutBlock(b, replyType)
	switch {
	case err != nil:
		return r, err
	case len(block) == session6Size:
		r.Session6 = parseSession6(block)
	default:
		if r.Session5 = ParseSession5(block); r.Session5 == nil {
			return r, errBrowse
		}
	}
	r.Answer, err = parseChallenge(rest, proofSize)
	return r, err
}

// Append adds the reply to b.
func (r *BrowseReply) Append(b []byte) []byte {
	if r.Session5 != nil {
		return r.Answer.append(appendBlock(b, replyType, r.Session5.Block()))
	}
	return r.Answer.append(appendBlock(b, replyType, r.Session6.block()))
}

// KeyParameter returns what the session's key is derived from.
func (r *BrowseReply) KeyParameter() KeyParameter {
	if r.Session5 != nil {
		return r.Session5.KeyParameter
	}
	return r.Session6.KeyParameter
}
