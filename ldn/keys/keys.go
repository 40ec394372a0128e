// Package keys reads a console's prod.keys and derives a network's keys from it. No value in the file is ever
// printed, in an error or otherwise, and the entries that LDN does not use are not kept.
package keys

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"airbridge/ldn"
)

// The entries of prod.keys that LDN uses.
const (
	kekSource = "aes_kek_generation_source"
	keySource = "aes_key_generation_source"
)

var masters = map[ldn.Protocol]string{ldn.Protocol1: "master_key_00", ldn.Protocol3: "master_key_12"}

// The public constants of the derivation.
var (
	advertisementSource = Key{0x19, 0x18, 0x84, 0x74, 0x3e, 0x24, 0xc7, 0x7d, 0x87, 0xc6, 0x9e, 0x42, 0x07, 0xd0, 0xc4, 0x38}
	dataSource          = Key{0xf1, 0xe7, 0x01, 0x84, 0x19, 0xa8, 0x4f, 0x71, 0x1d, 0xa7, 0x14, 0xc2, 0xcf, 0x91, 0x9c, 0x9c}
)

// ErrNoKeys is returned when there is no key file at all.
var ErrNoKeys = errors.New("no prod.keys was found")

// MissingError names an entry that the key file lacks.
type MissingError struct {
	Name string
	// Protocol is the one that needs the entry, or zero if all do.
	Protocol ldn.Protocol
	// Line is where the entry stands with an unusable value, or zero.
	Line int
}

func (e *MissingError) Error() string {
	text := "the key file has no " + e.Name
	if e.Line != 0 {
		text = fmt.Sprintf("the key file has no usable %s (line %d is not 32 hexadecimal digits, or is all zero)", e.Name, e.Line)
	}
	if e.Protocol != 0 {
		text += fmt.Sprintf(", which LDN protocol %d needs", e.Protocol)
	}
	return text
}

// Key is an AES-128 key.
type Key [16]byte

// Set holds what is needed of a key file. A nil Set has no keys.
type Set struct {
	derivers map[ldn.Protocol]*Deriver
	missing  map[ldn.Protocol]error
}

// MadeUp returns keys that no console has, for tests and demonstrations. One seed always gives the same keys.
func MadeUp(seed string) *Set {
	s := &Set{derivers: map[ldn.Protocol]*Deriver{}}
	value := func(name string) Key { return hash([]byte(seed + name)) }
	for protocol, master := range masters {
		s.derivers[protocol] = newDeriver(value(master), value(kekSource), value(keySource))
	}
	return s
}

// For returns the Deriver of a protocol, or else ErrNoKeys or a *MissingError.
func (s *Set) For(protocol ldn.Protocol) (*Deriver, error) {
	switch {
	case s == nil:
		return nil, ErrNoKeys
	case s.derivers[protocol] != nil:
		return s.derivers[protocol], nil
	case s.missing[protocol] != nil:
		return nil, s.missing[protocol]
	}
	return nil, fmt.Errorf("%w: no key file opens protocol %d", ldn.ErrInvalid, protocol)
}

// Deriver derives the keys of one protocol. It is safe for concurrent use.
type Deriver struct {
	// These are functions so that no way of printing a Deriver shows a key.
	advertisement, data func(input []byte) Key
}

func newDeriver(master, kekSeed, keySeed Key) *Deriver {
	kek := master.unwrap(kekSeed)
	from := func(source Key) func([]byte) Key {
		block := kek.unwrap(source).unwrap(keySeed).Block()
		return func(input []byte) Key {
			key := hash(input)
			block.Decrypt(key[:], key[:])
			return key
		}
	}
	return &Deriver{from(advertisementSource), from(dataSource)}
}

// Advertisement returns the key of a network's advertisements, given its id as they carry it.
func (d *Deriver) Advertisement(networkID []byte) Key { return d.advertisement(networkID) }

// Data returns the CCMP key of a network.
func (d *Deriver) Data(serverRandom [16]byte, passphrase []byte) Key {
	return d.data(slices.Concat(serverRandom[:], passphrase))
}

// Authentication returns the key of one authentication in protocol 3.
func (d *Deriver) Authentication(clientRandom [16]byte) Key { return d.data(clientRandom[:]) }

// Block returns AES under the key.
func (k Key) Block() cipher.Block {
	block, _ := aes.NewCipher(k[:]) // Only a key of another size fails.
	return block
}

func (k Key) unwrap(wrapped Key) Key {
	k.Block().Decrypt(wrapped[:], wrapped[:])
	return wrapped
}

func hash(input []byte) Key {
	sum := sha256.Sum256(input)
	return Key(sum[:])
}
