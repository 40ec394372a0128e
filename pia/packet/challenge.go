package packet

import (
	"crypto/subtle"
	"net/netip"
	"slices"
)

// The sizes of what a Challenge carries.
const (
	SecretSize = 256
	proofSize  = 16
)

// sequencedChallenge is the version that has a sequence byte.
const sequencedChallenge = 4

// Challenge ends a browse request, and in the same form its reply. With it, each shows that it has the game's key.
type Challenge struct {
	// Version is 1 from Pia 5.7, 2 from 5.11, 3 from 6.16 and 4 from 6.40, which alone has a Sequence.
	Version, Sequence uint8
	// Enabled is false if the tag and data are random.
	Enabled bool
	Counter uint64
	// Key is random. A request's must not end in 0xff; see Key.LANKey.
	Key  [16]byte
	Tag  [16]byte
	Data []byte
}

func parseChallenge(b []byte, dataSize int) (*Challenge, error) {
	if len(b) == 0 {
		return nil, nil // Before Pia 5.7 there is none.
	}
	c, size := &Challenge{Version: b[0]}, 2+8+16+16+dataSize
	if c.Version == sequencedChallenge {
		size++
	}
	if len(b) != size {
		return nil, errBrowse
	}
	if c.Enabled, b = b[1] != 0, b[2:]; c.Version == sequencedChallenge {
		c.Sequence, b = b[0], b[1:]
	}
	c.Counter, c.Key, c.Tag, c.Data = be.Uint64(b), [16]byte(b[8:]), [16]byte(b[24:]), slices.Clone(b[40:])
	return c, nil
}

func (c *Challenge) append(b []byte) []byte {
	if c == nil {
		return b
	}
	if b = append(b, c.Version, flag(c.Enabled)); c.Version == sequencedChallenge {
		b = append(b, c.Sequence)
	}
	return slices.Concat(be.AppendUint64(b, c.Counter), c.Key[:], c.Tag[:], c.Data)
}

// iv begins with the subnet's broadcast address, so both sides must have the same netmask.
func (c *Challenge) iv(broadcast netip.Addr) []byte {
	return be.AppendUint64(be.AppendUint32(nil, addrBits(broadcast)), c.Counter)
}

func (c *Challenge) seal(key Key, broadcast netip.Addr, data []byte) {
	sealed := key.gcm(ivSize).Seal(nil, c.iv(broadcast), data, nil)
	c.Enabled, c.Data, c.Tag = true, sealed[:len(data)], [16]byte(sealed[len(data):])
}

func (c *Challenge) open(key Key, broadcast netip.Addr) ([]byte, error) {
	data, err := key.gcm(ivSize).Open(nil, c.iv(broadcast), slices.Concat(c.Data, c.Tag[:]), nil)
	if err != nil {
		return nil, ErrUnverified
	}
	return data, nil
}

// Ask makes c, whose version, counter and key are set, a request's challenge for a random secret.
func (c *Challenge) Ask(game Key, broadcast netip.Addr, secret [SecretSize]byte) {
	c.seal(game.encrypt(c.Key), broadcast, secret[:])
}

// Secret opens a request's challenge.
func (c *Challenge) Secret(game Key, broadcast netip.Addr) ([]byte, error) {
	return c.open(game.encrypt(c.Key), broadcast)
}

// KeyParameter returns what a host makes its session's key from, if c is its first answer.
func (c *Challenge) KeyParameter(request *Challenge) KeyParameter {
	return KeyParameter(slices.Concat(c.Key[:], request.Key[:]))
}

// answerFor returns the key and the content of c as the answer to a request.
func (c *Challenge) answerFor(request *Challenge, game Key, broadcast netip.Addr) (key, proof Key, err error) {
	secret, err := request.Secret(game, broadcast)
	keys := c.KeyParameter(request)
	return game.hmac(keys[:]), game.hmac(secret), err
}

// Answer makes c, whose version, counter and key are set, the answer to a request's challenge.
func (c *Challenge) Answer(request *Challenge, game Key, broadcast netip.Addr) error {
	key, proof, err := c.answerFor(request, game, broadcast)
	if err == nil {
		c.seal(key, broadcast, proof[:])
	}
	return err
}

// Verify returns ErrUnverified unless c answers a request's challenge.
func (c *Challenge) Verify(request *Challenge, game Key, broadcast netip.Addr) error {
	key, proof, err := c.answerFor(request, game, broadcast)
	if got, _ := c.open(key, broadcast); err != nil || subtle.ConstantTimeCompare(got, proof[:]) != 1 {
		return ErrUnverified
	}
	return nil
}
