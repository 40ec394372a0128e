package frame

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
)

// ErrBadChallenge is returned for a challenge whose HMAC is wrong.
var ErrBadChallenge = errors.New("the challenge's HMAC is wrong")

// challengeKey is public, and the same on every console.
const challengeKey = "\xf8\x4b\x48\x7f\xb3\x72\x51\xc2\x63\xbf\x11\x60\x90\x36\x58\x92" +
	"\x66\xaf\x70\xca\x79\xb4\x4c\x93\xc7\x37\x0c\x57\x69\xc0\xf6\x02"

const (
	challengeRequestSize  = 0x300
	challengeResponseSize = 0x100
	signedFrom            = 0x30

	listPAt, maxListP = 0xc0, 8
	listQAt, maxListQ = 0x100, 64
)

// ChallengeRequest is how consoles compare their licences for a game. Hosts accept empty lists.
type ChallengeRequest struct {
	Flags uint8
	// Token is the advertisement's.
	Token, Nonce, DeviceID uint64
	Extra                  [16]byte
	// P has at most 8 entries, and Q 64.
	P, Q []uint64
}

// ChallengeResponse answers a ChallengeRequest.
type ChallengeResponse struct {
	Flags                                uint32
	Nonce, StationDeviceID, HostDeviceID uint64
	StationExtra, HostExtra              [16]byte
}

// Answer returns the response that consoles accept from a host.
func (c *ChallengeRequest) Answer(hostDeviceID uint64) *ChallengeResponse {
	return &ChallengeResponse{Flags: 2, Nonce: c.Nonce, StationDeviceID: c.DeviceID, HostDeviceID: hostDeviceID, StationExtra: c.Extra}
}

func signature(block []byte) []byte {
	mac := hmac.New(sha256.New, []byte(challengeKey))
	mac.Write(block[signedFrom:])
	return mac.Sum(nil)
}

func sign(block []byte) []byte {
	copy(block[4:], signature(block))
	return block
}

func verify(block []byte, size int) error {
	switch {
	case len(block) != size:
		return fmt.Errorf("%w: a challenge of %d bytes", ErrMalformed, len(block))
	case !hmac.Equal(block[4:][:sha256.Size], signature(block)):
		return ErrBadChallenge
	}
	return nil
}

func (c *ChallengeRequest) marshal() []byte {
	b := make([]byte, challengeRequestSize)
	b[0x32], b[0x33], b[0x34] = putList(b[listPAt:], c.P, maxListP), putList(b[listQAt:], c.Q, maxListQ), c.Flags
	putList(b[0x38:], []uint64{c.Token, c.Nonce, c.DeviceID}, 3)
	copy(b[0x50:], c.Extra[:])
	return sign(b)
}

func parseChallengeRequest(b []byte) (*ChallengeRequest, error) {
	if err := verify(b, challengeRequestSize); err != nil {
		return nil, err
	}
	return &ChallengeRequest{
		Flags: b[0x34], Token: le.Uint64(b[0x38:]), Nonce: le.Uint64(b[0x40:]), DeviceID: le.Uint64(b[0x48:]), Extra: [16]byte(b[0x50:]),
		P: parseList(b[listPAt:], min(b[0x32], maxListP)), Q: parseList(b[listQAt:], min(b[0x33], maxListQ)),
	}, nil
}

func (c *ChallengeResponse) marshal() []byte {
	b := make([]byte, challengeResponseSize)
	le.PutUint32(b[0x34:], c.Flags)
	putList(b[0x38:], []uint64{c.Nonce, c.StationDeviceID, c.HostDeviceID}, 3)
	copy(b[0x50:], c.StationExtra[:])
	copy(b[0x60:], c.HostExtra[:])
	return sign(b)
}

func parseChallengeResponse(b []byte) (*ChallengeResponse, error) {
	if err := verify(b, challengeResponseSize); err != nil {
		return nil, err
	}
	return &ChallengeResponse{
		Flags: le.Uint32(b[0x34:]), Nonce: le.Uint64(b[0x38:]), StationDeviceID: le.Uint64(b[0x40:]), HostDeviceID: le.Uint64(b[0x48:]),
		StationExtra: [16]byte(b[0x50:]), HostExtra: [16]byte(b[0x60:]),
	}, nil
}

// putList writes as many entries as there is room for, and returns their number.
func putList(b []byte, list []uint64, room int) byte {
	list = list[:min(len(list), room)]
	for i, entry := range list {
		le.PutUint64(b[8*i:], entry)
	}
	return byte(len(list))
}

func parseList(b []byte, count byte) (list []uint64) {
	for i := range int(count) {
		list = append(list, le.Uint64(b[8*i:]))
	}
	return list
}
